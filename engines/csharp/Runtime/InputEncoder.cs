#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;

namespace Tickshard
{
    /// <summary>Writes the input frames of one connection, each as its differences from the last. An input is its values, in the order of `Names`.</summary>
    sealed class InputEncoder
    {
        const int MaxStringBytes = 64;
        /// <summary>Below this, a number's thousandths are a whole number that a double holds exactly.</summary>
        const double Large = 1L << 40;

        enum Kind { False, True, Whole, Thousandths, Double, String }

        public readonly string[] Names;
        public readonly JsonValue[] Neutral;

        readonly List<byte> bytes = new List<byte>();
        JsonValue[] last;

        /// <summary>The fields are pairs of a name and its neutral value, as the welcome lists them.</summary>
        public InputEncoder(JsonValue fields)
        {
            Names = fields.Items.Select(field => (string)field[0]).ToArray();
            last = Neutral = fields.Items.Select(field => field[1]).ToArray();
        }

        /// <summary>The stamp of the last frame. The next must be higher.</summary>
        public long LastTick { get; private set; }

        /// <summary>The input that the room will decode from these controls. A field that is missing or of another type is neutral.</summary>
        public JsonValue[] ToInput(JsonValue controls, out string? misfit)
        {
            misfit = null;
            var input = (JsonValue[])Neutral.Clone();
            foreach (var (name, value) in controls.Fields)
            {
                var index = Array.IndexOf(Names, name);
                if (index < 0) index = Array.FindIndex(Names, known => JsonMapper.SameName(known, name));
                if (index < 0 || (value.Kind != Neutral[index].Kind && !value.IsNull)) misfit = name;
                else if (!value.IsNull && !value.Equals(Neutral[index])) input[index] = Fit(value);
            }
            return input;
        }

        public JsonValue ToObject(JsonValue[] input) => new JsonValue(Enumerable.Range(0, Names.Length).ToDictionary(i => Names[i], i => input[i]));

        public byte[] Encode(long tick, JsonValue[] input, double? seenTick)
        {
            bytes.Clear();
            Varint(tick - LastTick);
            Varint(seenTick is { } seen ? Math.Max(1, (long)Round((tick - seen) * 8)) : 0);
            for (var index = 0; index < input.Length; index++)
            {
                if (input[index].Equals(last[index])) continue;
                var head = bytes.Count;
                bytes.Add(0);
                var kind = Value(input[index]);
                bytes[head] = (byte)(index << 3 | (int)kind);
            }
            (LastTick, last) = (tick, input);
            return bytes.ToArray();
        }

        /// <summary>Halves go up, as in the other clients.</summary>
        static double Round(double value) => Math.Floor(value + 0.5);

        static JsonValue Fit(JsonValue value)
        {
            if (value.Kind == JsonKind.Number) return Math.Abs((double)value) < Large ? Round((double)value * 1000) / 1000 : value;
            if (value.Text is not { } text) return value;
            var utf8 = Encoding.UTF8.GetBytes(text);
            var length = Math.Min(utf8.Length, MaxStringBytes);
            while (length < utf8.Length && (utf8[length] & 0xc0) == 0x80) length--;
            return Encoding.UTF8.GetString(utf8, 0, length);
        }

        Kind Value(JsonValue value)
        {
            if (value.Kind == JsonKind.Bool) return (bool)value ? Kind.True : Kind.False;
            if (value.Text is { } text)
            {
                Varint(Encoding.UTF8.GetByteCount(text));
                bytes.AddRange(Encoding.UTF8.GetBytes(text));
                return Kind.String;
            }
            var number = (double)value;
            if (Math.Abs(number) < Large && Round(number * 1000) / 1000 == number)
            {
                var whole = (long)(value.IsWhole ? number : Round(number * 1000));
                Varint(whole << 1 ^ whole >> 63);
                return value.IsWhole ? Kind.Whole : Kind.Thousandths;
            }
            for (var shift = 0; shift < 64; shift += 8) bytes.Add((byte)(BitConverter.DoubleToInt64Bits(number) >> shift));
            return Kind.Double;
        }

        void Varint(long count)
        {
            for (; count >= 0x80; count >>= 7) bytes.Add((byte)(count | 0x80));
            bytes.Add((byte)count);
        }
    }
}
