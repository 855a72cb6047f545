#nullable enable
using System.Globalization;
using System.Text;

namespace Tickshard
{
    /// <summary>Writes JSON text, the same in every culture.</summary>
    static class JsonWriter
    {
        public static string Write(JsonValue value) => Write(new StringBuilder(), value).ToString();

        static StringBuilder Write(StringBuilder text, JsonValue value)
        {
            var separator = "";
            switch (value.Kind)
            {
                case JsonKind.Bool:
                    return text.Append((bool)value ? "true" : "false");
                case JsonKind.Number when value.IsWhole:
                    return text.Append(((long)value).ToString(CultureInfo.InvariantCulture));
                case JsonKind.Number:
                    return text.Append(((double)value).ToString("R", CultureInfo.InvariantCulture));
                case JsonKind.String:
                    return Quote(text, (string)value);
                case JsonKind.Array:
                    text.Append('[');
                    foreach (var item in value.Items)
                    {
                        Write(text.Append(separator), item);
                        separator = ",";
                    }
                    return text.Append(']');
                case JsonKind.Object:
                    text.Append('{');
                    foreach (var field in value.Fields)
                    {
                        Write(Quote(text.Append(separator), field.Key).Append(':'), field.Value);
                        separator = ",";
                    }
                    return text.Append('}');
                default:
                    return text.Append("null");
            }
        }

        static StringBuilder Quote(StringBuilder text, string value)
        {
            text.Append('"');
            foreach (var letter in value)
            {
                if (letter < ' ') text.Append("\\u").Append(((int)letter).ToString("x4"));
                else if (letter is '"' or '\\') text.Append('\\').Append(letter);
                else text.Append(letter);
            }
            return text.Append('"');
        }
    }
}
