#nullable enable
using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Text;

namespace Tickshard
{
    /// <summary>Reads one connection's b2 patches, as in docs/patches.md. It throws where one is malformed.</summary>
    sealed class PatchDecoder
    {
        const int HasFrom = 1, HasC = 2, ClearKeys = 4;
        const int Remove = 0x0d, PatchObject = 0x0e, PatchArray = 0x0f, NewKey = 0x18;
        /// <summary>Each of these tags comes in four, one for each scale.</summary>
        const int Step = 0x10, Steps = 0x14;
        /// <summary>A view is at most 128 deep.</summary>
        const int MaxDepth = 140;

        static readonly double[] Scales = { 1, 10, 100, 1000 };
        static readonly Encoding Utf8 = new UTF8Encoding(false, throwOnInvalidBytes: true);

        readonly ViewChanges changes;
        readonly Dictionary<long, string> names = new Dictionary<long, string>();
        /// <summary>The keys of every `Steps` in this frame, one run after another.</summary>
        readonly List<string> stepKeys = new List<string>();
        ReadOnlyMemory<byte> rest;

        public PatchDecoder(ViewChanges changes) => this.changes = changes;

        /// <summary>Adds the patch of the view at this place to the changes, and gives its head.</summary>
        public (long seq, long tick, long? from, long? c) Decode(ReadOnlyMemory<byte> message, Place view)
        {
            rest = message;
            stepKeys.Clear();
            if (Byte() != 0xb2) throw new FormatException("unknown binary format");
            var flags = Byte();
            var head = (Uint(), Uint(), (flags & HasFrom) != 0 ? Uint() : (long?)null, (flags & HasC) != 0 ? Uint() : (long?)null);
            if ((flags & ClearKeys) != 0)
            {
                names.Clear();
                for (var left = Uint(); left > 0; left--) Key();
            }
            var tag = Byte();
            if (tag is not (PatchObject or (>= Steps and < Steps + 4))) throw new FormatException("unknown tag for a whole patch");
            var steps = default(Run);
            Operation(tag, view, ref steps, 0);
            return rest.IsEmpty ? head : throw new FormatException("the message has surplus bytes");
        }

        void Operation(int tag, Place place, ref Run steps, int depth)
        {
            switch (tag)
            {
                case Remove:
                    changes.Remove(place);
                    break;
                case PatchObject:
                    List(changes.ObjectAt(place), 0, depth + 1);
                    break;
                case PatchArray:
                    var length = Uint();
                    List(changes.ArrayAt(place, length), length, depth + 1);
                    break;
                case >= Step and < Step + 4:
                    TakeStep(place, Scales[tag - Step]);
                    break;
                case >= Steps and < Steps + 4:
                    steps = new Run { Scale = Scales[tag - Steps], Start = stepKeys.Count };
                    for (var left = Uint(); left > 0; left--) stepKeys.Add(Name(Uint()));
                    steps.End = stepKeys.Count;
                    TakeSteps(place, steps);
                    break;
                default:
                    changes.Set(place, Value(tag, depth));
                    break;
            }
        }

        void List(JsonValue target, long length, int depth)
        {
            if (depth > MaxDepth) throw new FormatException("the patch is too deep");
            var ofObject = target.Kind == JsonKind.Object;
            var steps = default(Run);
            for (var left = Uint(); left > 0; left--)
            {
                var entry = Uint();
                var (number, again) = (entry / 2, entry % 2 == 1);
                var tag = again ? 0 : Byte();
                if (tag == NewKey && ofObject) (names[number], tag) = (String(), Byte());
                if (!ofObject && number >= length) throw new FormatException("an index is past the end");
                var place = ofObject ? new Place(target, Name(number)) : new Place(target, (int)number);
                if (again) TakeSteps(place, steps);
                else Operation(tag, place, ref steps, depth);
            }
        }

        void TakeSteps(Place place, Run steps)
        {
            if (steps.Scale == 0) throw new FormatException("no steps to repeat");
            var target = changes.ObjectAt(place);
            for (var i = steps.Start; i < steps.End; i++) TakeStep(new Place(target, stepKeys[i]), steps.Scale);
        }

        void TakeStep(Place place, double scale)
        {
            var zigzag = Uint();
            changes.Set(place, (Math.Round((double)place.Value * scale) + ((zigzag >> 1) ^ -(zigzag & 1))) / scale);
        }

        JsonValue Value(int tag, int depth)
        {
            if (depth > MaxDepth) throw new FormatException("the value is too deep");
            switch (tag)
            {
                case 0x00: return default;
                case 0x01 or 0x02: return tag == 0x02;
                case >= 0x03 and <= 0x08: return (tag % 2 == 1 ? Uint() : -Uint()) / Scales[(tag - 0x03) / 2];
                case 0x09: return BitConverter.Int64BitsToDouble(BinaryPrimitives.ReadInt64BigEndian(Bytes(8)));
                case 0x0a: return String();
                case 0x0b:
                    var items = new List<JsonValue>();
                    for (var left = Uint(); left > 0; left--) items.Add(Value(Byte(), depth + 1));
                    return new JsonValue(items);
                case 0x0c:
                    var fields = new Dictionary<string, JsonValue>();
                    for (var left = Uint(); left > 0; left--) fields[Key()] = Value(Byte(), depth + 1);
                    return new JsonValue(fields);
                default: throw new FormatException("unknown value tag");
            }
        }

        string Key() => names[Uint()] = String();

        string Name(long number) => names.TryGetValue(number, out var name) ? name : throw new FormatException("unknown key number");

        string String() => Utf8.GetString(Bytes(Uint()));

        long Uint()
        {
            long value = 0;
            for (var shift = 0; shift < 56; shift += 7)
            {
                var next = Byte();
                value |= (long)(next & 0x7f) << shift;
                if (value >= JsonValue.MaxExactInteger) break;
                if (next < 0x80) return value;
            }
            throw new FormatException("an integer is too large");
        }

        int Byte() => Bytes(1)[0];

        ReadOnlySpan<byte> Bytes(long count)
        {
            if (count > rest.Length) throw new FormatException("the message ends too soon");
            var bytes = rest.Span.Slice(0, (int)count);
            rest = rest.Slice((int)count);
            return bytes;
        }

        /// <summary>Which numbers of an object move, as a range of `stepKeys`.</summary>
        struct Run
        {
            public double Scale;
            public int Start, End;
        }
    }
}
