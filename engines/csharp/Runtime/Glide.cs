#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickshard
{
    /// <summary>Which numbers of a prediction are drawn between two ticks, and how.</summary>
    public sealed class GlideOptions
    {
        /// <summary>The members that move smoothly, with the first letter in lower case.</summary>
        public string[] Fields { get; set; } = { "x", "y" };
        /// <summary>Those of the fields that are in radians, and turn the short way.</summary>
        public string[] Angles { get; set; } = Array.Empty<string>();
        /// <summary>A longer step or correction is a teleport, and is not blended.</summary>
        public double SnapDistance { get; set; } = double.PositiveInfinity;
        /// <summary>How long a wrong guess takes to fade.</summary>
        public double BlendMs { get; set; } = 150;
        /// <summary>A smaller difference is no difference.</summary>
        public double Tolerance { get; set; } = 1e-6;
    }

    /// <summary>
    /// What to draw of a prediction that moves in whole ticks. It glides from `from` to `to` during each tick, and adds
    /// an offset that hides each correction and then fades.
    /// </summary>
    sealed class Glide
    {
        readonly GlideOptions options;
        readonly bool[] isAngle;
        /// <summary>The offset is as it was at `correctedAt`.</summary>
        readonly double[] offset, drawn;
        /// <summary>`at` is how far it has got, without the offset.</summary>
        double[] from, to, at;
        /// <summary>The share of the tick that `at` stands for.</summary>
        double progress;
        double correctedAt = double.NegativeInfinity;

        public Glide(GlideOptions options)
        {
            this.options = options;
            isAngle = Array.ConvertAll(options.Fields, field => options.Angles.Contains(field));
            (offset, drawn) = (new double[isAngle.Length], Numbers(default));
            from = to = at = Numbers(default);
        }

        /// <summary>A tick begins.</summary>
        public void Begin(JsonValue before, JsonValue after) => (at, to, progress) = (from = Numbers(before), Numbers(after), 0);

        /// <summary>A tick begins that does not follow from the last.</summary>
        public void Restart(JsonValue before, JsonValue after, double now)
        {
            Hide(Difference(at, Numbers(before)), now);
            Begin(before, after);
        }

        /// <summary>Gives this tick another end and true, unless that would take back movement that has been drawn.</summary>
        public bool Redirect(JsonValue after)
        {
            var (done, left) = (Difference(from, at), Difference(at, Numbers(after)));
            if (done.Where((step, i) => !isAngle[i] && step * left[i] < 0).Any(Counts)) return false;
            to = Numbers(after);
            return true;
        }

        /// <summary>The same tick has been predicted again, from a newer view. Says whether the last guess was wrong.</summary>
        public bool Correct(JsonValue before, JsonValue after, double now)
        {
            var wrong = Difference(to, Numbers(after)).Any(Counts);
            (from, to) = (Numbers(before), Numbers(after));
            if (!wrong) return false;
            var corrected = TowardsEnd(from, progress);
            Hide(Difference(at, corrected), now);
            at = corrected;
            return true;
        }

        /// <summary>`after`, with the fields as they are to be drawn. Without a share of the tick, the glide stands still.</summary>
        public JsonValue Draw(JsonValue after, double now, double? share)
        {
            (at, progress) = (TowardsEnd(at, ((share ?? progress) - progress) / (1 - progress)), share ?? progress);
            var values = new Dictionary<string, JsonValue>(after.Map!);
            for (var i = 0; i < at.Length; i++)
            {
                var value = at[i] + offset[i] * ShareLeft(now);
                if (double.IsNaN(value - drawn[i]) || Counts(value - drawn[i])) drawn[i] = value;
                if (double.IsFinite(drawn[i])) values[options.Fields[i]] = drawn[i];
            }
            return new JsonValue(values);
        }

        void Hide(double[] jump, double now)
        {
            for (var i = 0; i < jump.Length; i++) offset[i] = IsTeleport(jump) ? 0 : offset[i] * ShareLeft(now) - jump[i];
            correctedAt = now;
        }

        double ShareLeft(double now) => now - correctedAt < options.BlendMs ? 1 - (now - correctedAt) / options.BlendMs : 0;

        double[] TowardsEnd(double[] start, double share)
        {
            var values = Difference(start, to);
            if (IsTeleport(values)) return to;
            for (var i = 0; i < values.Length; i++) values[i] = start[i] + values[i] * share;
            return values;
        }

        /// <summary>The step is 0 where there is no number to start from or to end at.</summary>
        double[] Difference(double[] start, double[] end)
        {
            var steps = new double[end.Length];
            for (var i = 0; i < steps.Length; i++)
            {
                var step = double.IsNaN(end[i] - start[i]) ? 0 : end[i] - start[i];
                steps[i] = isAngle[i] ? step - 2 * Math.PI * Math.Floor(step / (2 * Math.PI) + 0.5) : step;
            }
            return steps;
        }

        bool IsTeleport(double[] steps)
        {
            var squares = 0.0;
            for (var i = 0; i < steps.Length; i++) squares += isAngle[i] ? 0 : steps[i] * steps[i];
            return Math.Sqrt(squares) > options.SnapDistance;
        }

        bool Counts(double step) => Math.Abs(step) > options.Tolerance;

        double[] Numbers(JsonValue values) =>
            Array.ConvertAll(options.Fields, field => values[field].Kind == JsonKind.Number ? (double)values[field] : double.NaN);
    }
}
