#nullable enable
using System;
using System.Collections.Generic;

namespace Tickshard
{
    /// <summary>What one patch will do to a view. Nothing is written until all of it has been read, so a malformed patch changes nothing.</summary>
    sealed class ViewChanges
    {
        /// <summary>No message could add more elements to arrays, and adding them would use up the memory.</summary>
        const int MaxGrowth = 1 << 24;

        enum Action { Set, Remove, Resize }

        readonly List<(Action action, Place place, JsonValue value)> changes = new List<(Action, Place, JsonValue)>();
        long growth;

        public void Clear()
        {
            changes.Clear();
            growth = 0;
        }

        public void Set(Place place, JsonValue value) => changes.Add((Action.Set, place, value));

        public void Remove(Place place) =>
            changes.Add((Action.Remove, place.Key != null ? place : throw new FormatException("an element cannot be removed"), default));

        /// <summary>The object at a place. Anything else there is replaced by an empty one.</summary>
        public JsonValue ObjectAt(Place place)
        {
            var value = place.Value;
            if (value.Map == null) Set(place, value = new JsonValue(new Dictionary<string, JsonValue>()));
            return value;
        }

        /// <summary>The array at a place, which is to have this length.</summary>
        public JsonValue ArrayAt(Place place, long length)
        {
            var value = place.Value;
            if (value.List == null) Set(place, value = new JsonValue(new List<JsonValue>()));
            growth += Math.Max(0, length - value.Items.Count);
            if (length < 0 || growth > MaxGrowth) throw new FormatException("bad array length");
            changes.Add((Action.Resize, new Place(value, (int)length), default));
            return value;
        }

        /// <summary>Reads one operation of a JSON patch, as in docs/patches.md.</summary>
        public void ReadJson(Place place, JsonValue operation)
        {
            if (operation.Map is { } patch)
            {
                var target = ObjectAt(place);
                foreach (var field in patch) ReadJson(new Place(target, field.Key), field.Value);
            }
            else if (operation.Equals((JsonValue)0)) Remove(place);
            else if (operation.Items.Count == 1) Set(place, operation[0]);
            else
            {
                var length = (long)operation[1];
                var target = ArrayAt(place, length);
                foreach (var field in operation[0].Fields)
                {
                    if (uint.TryParse(field.Key, out var index) && index < length) ReadJson(new Place(target, (int)index), field.Value);
                }
            }
        }

        public void Commit()
        {
            foreach (var (action, place, value) in changes)
            {
                var list = place.Parent.List;
                if (action == Action.Remove) place.Parent.Map!.Remove(place.Key!);
                else if (list == null) place.Parent.Map![place.Key!] = value;
                else if (action == Action.Set) list[place.Index] = value;
                else if (place.Index < list.Count) list.RemoveRange(place.Index, list.Count - place.Index);
                else while (list.Count < place.Index) list.Add(default);
            }
            Clear();
        }
    }

    /// <summary>A field of an object, or an element of an array.</summary>
    readonly struct Place
    {
        public readonly JsonValue Parent;
        public readonly string? Key;
        public readonly int Index;

        public Place(JsonValue parent, string key) => (Parent, Key, Index) = (parent, key, 0);
        public Place(JsonValue parent, int index) => (Parent, Key, Index) = (parent, null, index);

        public JsonValue Value => Key != null ? Parent[Key] : Parent[Index];
    }
}
