#nullable enable
using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Reflection;

namespace Tickshard
{
    /// <summary>Converts between JSON and the game's own types by reflection alone, which ahead-of-time builds allow.</summary>
    static class JsonMapper
    {
        /// <summary>The server reads no deeper command. The limit also stops an object that contains itself.</summary>
        const int MaxDepth = 64;

        static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;
        static readonly ConcurrentDictionary<Type, Member[]> MembersByType = new ConcurrentDictionary<Type, Member[]>();

        public static JsonValue Write(object? value, int depth)
        {
            if (depth > MaxDepth) throw new ArgumentException($"the value is nested deeper than {MaxDepth}, or contains itself");
            switch (value)
            {
                case null: return default;
                case JsonValue json: return json;
                case bool flag: return flag;
                case string or char or Guid: return value.ToString();
                case Enum: return CamelCase(value.ToString());
                // The shortest decimal that names a float, as the server writes one.
                case float single: return float.IsFinite(single) ? double.Parse(single.ToString("R", Invariant), Invariant) : double.NaN;
                case long or ulong when Math.Abs(Convert.ToDecimal(value)) > JsonValue.MaxExactInteger:
                    throw new ArgumentException($"{value} is beyond 2^53, where JSON loses digits: send it as a string");
                case IConvertible number: return number.ToDouble(Invariant);
                case IDictionary map:
                    return new JsonValue(map.Keys.Cast<object>().ToDictionary(KeyText, key => Write(map[key], depth + 1)));
                case IEnumerable items:
                    return new JsonValue(items.Cast<object>().Select(item => Write(item, depth + 1)).ToList());
                default:
                    return new JsonValue(Members(value.GetType()).ToDictionary(member => member.Name, member => Write(member.Get(value), depth + 1)));
            }
        }

        public static object? Read(JsonValue json, Type type)
        {
            if (type == typeof(JsonValue) || type == typeof(object)) return json.Clone();
            if (json.IsNull) return type.IsValueType ? Activator.CreateInstance(type) : null;
            type = Nullable.GetUnderlyingType(type) ?? type;
            if (type == typeof(string)) return (string)json;
            if (type == typeof(bool)) return (bool)json;
            if (type == typeof(Guid)) return Guid.Parse((string)json);
            if (type.IsEnum) return Enum.Parse(type, Enum.GetNames(type).FirstOrDefault(name => SameName(name, (string)json)) ?? (string)json);
            if (type.IsPrimitive || type == typeof(decimal)) return ReadNumber(json, type);
            if (type.IsArray)
            {
                var array = Array.CreateInstance(type.GetElementType()!, json.Expect(JsonKind.Array).Items.Count);
                for (var i = 0; i < array.Length; i++) array.SetValue(Read(json[i], type.GetElementType()!), i);
                return array;
            }

            var result = Activator.CreateInstance(type, nonPublic: true)!;
            var parameters = type.GenericTypeArguments;
            if (result is IList list)
            {
                foreach (var item in json.Expect(JsonKind.Array).Items) list.Add(Read(item, parameters[0]));
                return list;
            }
            foreach (var field in json.Expect(JsonKind.Object).Fields)
            {
                if (result is IDictionary map) map[Read(field.Key, parameters[0])!] = Read(field.Value, parameters[1]);
                else ReadMember(result, field.Key, field.Value);
            }
            return result;
        }

        /// <summary>Text is accepted too, since map keys and ids beyond 2^53 travel as text.</summary>
        static object ReadNumber(JsonValue json, Type type)
        {
            var hasFractions = type == typeof(double) || type == typeof(float) || type == typeof(decimal);
            return Convert.ChangeType(json.Text ?? (hasFractions ? (object)(double)json : (long)json), type, Invariant);
        }

        static void ReadMember(object target, string key, JsonValue json)
        {
            foreach (var member in Members(target.GetType()))
            {
                if (member.Set == null || !SameName(member.Name, key)) continue;
                try
                {
                    member.Set(target, Read(json, member.Type));
                }
                catch (Exception error) when (error is InvalidCastException or FormatException or OverflowException or ArgumentException)
                {
                    throw new InvalidCastException($"{key}: {error.Message}");
                }
            }
        }

        static Member[] Members(Type type) => MembersByType.GetOrAdd(type, FindMembers);

        static Member[] FindMembers(Type type)
        {
            if (type.Name.StartsWith("<>f__AnonymousType", StringComparison.Ordinal)) return FindAnonymousMembers(type);
            const BindingFlags Public = BindingFlags.Public | BindingFlags.Instance;
            var fields = type.GetFields(Public);
            // A computed property, such as a vector's `normalized`, is no data. But a type without fields may have only getters.
            var properties = type.GetProperties(Public)
                .Where(property => property.CanRead && property.GetIndexParameters().Length == 0 && (property.CanWrite || fields.Length == 0));
            return fields.Select(field => new Member(field.Name, field.FieldType, field.GetValue, field.SetValue))
                .Concat(properties.Select(p => new Member(p.Name, p.PropertyType, p.GetValue, p.CanWrite ? p.SetValue : (Action<object, object?>?)null)))
                .ToArray();
        }

        /// <summary>
        /// A build that strips code removes an anonymous type's getters, which nothing calls, and the type cannot be marked
        /// to keep them. Its constructor keeps the fields, which are named as `&lt;x&gt;i__Field`.
        /// </summary>
        static Member[] FindAnonymousMembers(Type type) => type.GetFields(BindingFlags.NonPublic | BindingFlags.Instance)
            .Select(field => new Member(field.Name.Split('<', '>')[1], field.FieldType, field.GetValue, null))
            .ToArray();

        /// <summary>Ignores case and underscores, so that `HitPoints` reads `hitPoints` and `hit_points`.</summary>
        public static bool SameName(string a, string b) => string.Equals(a.Replace("_", ""), b.Replace("_", ""), StringComparison.OrdinalIgnoreCase);

        static string CamelCase(string name) => char.ToLowerInvariant(name[0]) + name.Substring(1);

        static string KeyText(object key) => key is Enum ? CamelCase(key.ToString()) : Convert.ToString(key, Invariant);

        sealed class Member
        {
            public readonly string Name;
            public readonly Type Type;
            public readonly Func<object, object?> Get;
            public readonly Action<object, object?>? Set;

            public Member(string name, Type type, Func<object, object?> get, Action<object, object?>? set) =>
                (Name, Type, Get, Set) = (CamelCase(name), type, get, set);
        }
    }
}
