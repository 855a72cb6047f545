#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickshard
{
    /// <summary>The types that JSON has.</summary>
    public enum JsonKind
    {
        /// <summary>Null, or a value that is missing.</summary>
        Null,
        /// <summary>True or false.</summary>
        Bool,
        /// <summary>A double, which holds every whole number up to 2^53 exactly.</summary>
        Number,
        /// <summary>Text.</summary>
        String,
        /// <summary>A list of values.</summary>
        Array,
        /// <summary>Values by name.</summary>
        Object,
    }

    /// <summary>
    /// A view, a message, or a part of one. It is a struct so that numbers cost no allocation. Copies share their
    /// arrays and objects, which a room's patches change in place: use <see cref="Clone"/> to keep a view.
    /// </summary>
    public readonly struct JsonValue : IEquatable<JsonValue>
    {
        internal const long MaxExactInteger = 1L << 53;

        // These two are never written to.
        static readonly List<JsonValue> NoItems = new List<JsonValue>();
        static readonly Dictionary<string, JsonValue> NoFields = new Dictionary<string, JsonValue>();

        readonly double number;
        readonly object? reference;

        JsonValue(JsonKind kind, double number, object? reference) => (Kind, this.number, this.reference) = (kind, number, reference);
        internal JsonValue(List<JsonValue> items) : this(JsonKind.Array, 0, items) { }
        internal JsonValue(Dictionary<string, JsonValue> fields) : this(JsonKind.Object, 0, fields) { }

        /// <summary>Which type this value has.</summary>
        public JsonKind Kind { get; }
        /// <summary>Whether it is null or missing.</summary>
        public bool IsNull => Kind == JsonKind.Null;
        /// <summary>An array's elements. Anything else has none.</summary>
        public IReadOnlyList<JsonValue> Items => List ?? NoItems;
        /// <summary>An object's fields, in no particular order. Anything else has none.</summary>
        public IReadOnlyDictionary<string, JsonValue> Fields => Map ?? NoFields;

        internal List<JsonValue>? List => reference as List<JsonValue>;
        internal Dictionary<string, JsonValue>? Map => reference as Dictionary<string, JsonValue>;
        internal bool IsWhole => Kind == JsonKind.Number && Math.Floor(number) == number && Math.Abs(number) <= MaxExactInteger;

        /// <summary>A field, or null if there is none.</summary>
        public JsonValue this[string? key] => key != null && Map is { } map && map.TryGetValue(key, out var value) ? value : default;
        /// <summary>An element, or null if there is none.</summary>
        public JsonValue this[int index] => List is { } list && (uint)index < list.Count ? list[index] : default;

        /// <summary>Reads JSON text, or throws a <see cref="FormatException"/>.</summary>
        public static JsonValue Parse(string text) => JsonParser.Parse(text);

        /// <summary>The JSON of an object's public fields and properties, or of a list, a dictionary or a plain value.</summary>
        public static JsonValue From(object? value) => JsonMapper.Write(value, 0);

        /// <summary>An object with these fields. It needs no reflection, so a build that strips code cannot empty it.</summary>
        public static JsonValue Object(params (string Name, JsonValue Value)[] fields) =>
            new JsonValue(fields.ToDictionary(field => field.Name, field => field.Value));

        /// <summary>Reads this value into a new instance of one of the game's own types.</summary>
        public T As<T>() => (T)JsonMapper.Read(this, typeof(T))!;

        /// <summary>A copy that later patches leave alone.</summary>
        public JsonValue Clone() =>
            List is { } list ? new JsonValue(list.ConvertAll(item => item.Clone()))
            : Map is { } map ? new JsonValue(map.ToDictionary(field => field.Key, field => field.Value.Clone()))
            : this;

        /// <summary>Wraps a boolean.</summary>
        public static implicit operator JsonValue(bool value) => new JsonValue(JsonKind.Bool, value ? 1 : 0, null);
        /// <summary>Wraps a number. NaN and the infinities become null.</summary>
        public static implicit operator JsonValue(double value) => double.IsFinite(value) ? new JsonValue(JsonKind.Number, value, null) : default;
        /// <summary>Wraps a string.</summary>
        public static implicit operator JsonValue(string? value) => value == null ? default : new JsonValue(JsonKind.String, 0, value);

        /// <summary>Like every cast here, it throws an <see cref="InvalidCastException"/> for another type.</summary>
        public static explicit operator bool(JsonValue value) => value.Expect(JsonKind.Bool).number != 0;
        /// <summary>Any number.</summary>
        public static explicit operator double(JsonValue value) => value.Expect(JsonKind.Number).number;
        /// <summary>Any number.</summary>
        public static explicit operator float(JsonValue value) => (float)(double)value;
        /// <summary>A whole number up to 2^53. A larger one has lost digits, and is refused.</summary>
        public static explicit operator long(JsonValue value) =>
            value.IsWhole ? (long)value.number : throw new InvalidCastException($"{value} is not a whole number within 2^53");
        /// <summary>A whole number that fits.</summary>
        public static explicit operator int(JsonValue value) => checked((int)(long)value);
        /// <summary>A string.</summary>
        public static explicit operator string(JsonValue value) => (string)value.Expect(JsonKind.String).reference!;

        internal long? OptionalLong => IsNull ? (long?)null : (long)this;
        internal double? OptionalDouble => IsNull ? (double?)null : (double)this;
        internal string? Text => reference as string;

        internal JsonValue Expect(JsonKind kind) => Kind == kind ? this : throw new InvalidCastException($"expected {kind}, found {Kind}");

        /// <summary>Compares contents, at any depth.</summary>
        public bool Equals(JsonValue other)
        {
            if (Kind != other.Kind || number != other.number) return false;
            if (List is { } list) return list.SequenceEqual(other.List!);
            if (Map is not { } map) return Text == other.Text;
            foreach (var field in map)
            {
                if (!other.Map!.TryGetValue(field.Key, out var value) || !value.Equals(field.Value)) return false;
            }
            return map.Count == other.Map!.Count;
        }

        /// <inheritdoc/>
        public override bool Equals(object? other) => other is JsonValue value && Equals(value);
        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(Kind, number, Text);
        /// <summary>The value as JSON text.</summary>
        public override string ToString() => JsonWriter.Write(this);
    }
}
