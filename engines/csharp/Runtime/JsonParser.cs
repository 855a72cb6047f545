#nullable enable
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Tickshard
{
    /// <summary>Reads JSON text. .NET Standard has no reader of its own.</summary>
    struct JsonParser
    {
        /// <summary>A view is at most 128 deep, and its JSON patch takes two levels for each array.</summary>
        const int MaxDepth = 300;

        string text;
        int at;

        public static JsonValue Parse(string text)
        {
            var parser = new JsonParser { text = text };
            var value = parser.Value(0);
            parser.SkipSpace();
            return parser.at == text.Length ? value : throw parser.Fault();
        }

        JsonValue Value(int depth)
        {
            if (depth > MaxDepth) throw Fault();
            if (Take("\"")) return String();
            if (Take("{")) return Object(depth + 1);
            if (Take("[")) return Array(depth + 1);
            if (Take("true")) return true;
            if (Take("false")) return false;
            if (Take("null")) return default;
            var start = at;
            while (at < text.Length && text[at] is (>= '0' and <= '9') or '-' or '+' or '.' or 'e' or 'E') at++;
            var digits = text.AsSpan(start, at - start);
            return double.TryParse(digits, NumberStyles.Float, CultureInfo.InvariantCulture, out var number) ? number : throw Fault();
        }

        JsonValue Object(int depth)
        {
            var fields = new Dictionary<string, JsonValue>();
            for (var first = true; !Take("}"); first = false)
            {
                if (!first) Expect(",");
                Expect("\"");
                var key = String();
                Expect(":");
                fields[key] = Value(depth);
            }
            return new JsonValue(fields);
        }

        JsonValue Array(int depth)
        {
            var items = new List<JsonValue>();
            while (!Take("]"))
            {
                if (items.Count > 0) Expect(",");
                items.Add(Value(depth));
            }
            return new JsonValue(items);
        }

        string String()
        {
            StringBuilder? unescaped = null;
            for (var start = at; ;)
            {
                var letter = Next();
                if (letter == '"') return unescaped?.Append(text, start, at - 1 - start).ToString() ?? text.Substring(start, at - 1 - start);
                if (letter != '\\') continue;
                (unescaped ??= new StringBuilder()).Append(text, start, at - 1 - start).Append(Escape());
                start = at;
            }
        }

        char Escape()
        {
            var letter = Next();
            var known = "\"\\/bfnrt".IndexOf(letter);
            if (known >= 0) return "\"\\/\b\f\n\r\t"[known];
            if (letter != 'u' || (at += 4) > text.Length) throw Fault();
            return ushort.TryParse(text.AsSpan(at - 4, 4), NumberStyles.AllowHexSpecifier, null, out var unit) ? (char)unit : throw Fault();
        }

        char Next() => at < text.Length ? text[at++] : throw Fault();

        bool Take(string word)
        {
            SkipSpace();
            if (string.CompareOrdinal(text, at, word, 0, word.Length) != 0) return false;
            at += word.Length;
            return true;
        }

        void Expect(string word)
        {
            if (!Take(word)) throw Fault();
        }

        void SkipSpace()
        {
            while (at < text.Length && text[at] is ' ' or '\t' or '\n' or '\r') at++;
        }

        FormatException Fault() => new FormatException($"invalid JSON at character {at}");
    }
}
