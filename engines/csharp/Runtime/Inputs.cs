#nullable enable
using System;
using System.Collections.Generic;

namespace Tickshard
{
    /// <summary>Sends the player's controls to the room, one input for each tick, and predicts what they do. The room's `Poll` drives it.</summary>
    /// <typeparam name="TControls">Has a member for each field of the game's input.</typeparam>
    /// <typeparam name="TOwn">The part of the view that the controls change, such as the player's position.</typeparam>
    public sealed class Inputs<TControls, TOwn> : IDisposable where TOwn : class
    {
        /// <summary>How early an input aims to arrive, until the room has set the pace.</summary>
        const double MarginMs = 50;
        /// <summary>How long the room repeats an input when the next is missing. An input that is this overdue is not sent.</summary>
        const double RepeatMs = 250;
        /// <summary>A room sends nothing while nothing changes, so a tick whose view is this overdue counts as confirmed.</summary>
        const double SilenceMs = 500;
        /// <summary>How long a sent input is kept, for replaying it and for a pace that names it.</summary>
        const double KeepMs = 8000;
        /// <summary>The buffer covers a game that sends up to this late. Anything more is a passing stall, which must not enlarge it.</summary>
        const double UsualLatenessMs = 50;

        readonly RoomClient room;
        readonly Func<TControls> read;
        readonly Func<JsonValue, string, JsonValue>? own;
        readonly Action<TOwn, TControls, JsonValue, long>? step;
        readonly GlideOptions options;
        readonly InputClock clock = new InputClock();
        readonly List<Stamped> sent = new List<Stamped>();
        Glide glide;
        /// <summary>The next input to be sent, which may still change.</summary>
        Stamped? open;
        /// <summary>The own part before and after the open tick. `after` is null while the view has none.</summary>
        JsonValue before, after;
        double now;
        /// <summary>The share of the open tick that has passed.</summary>
        double? progress;
        long viewTick;
        /// <summary>The tick that the prediction starts from; null when a new view has come.</summary>
        long? confirmed;
        bool closed, warned;

        /// <param name="room">Where the inputs go.</param>
        /// <param name="read">Gives the controls as they are now. It is called several times in a tick.</param>
        /// <param name="own">Gives the player's own part of a view, from the view and their id.</param>
        /// <param name="step">Does to that part what one tick does. It is also given the view and the tick.</param>
        /// <param name="options">How the prediction is drawn.</param>
        public Inputs(RoomClient room, Func<TControls> read, Func<JsonValue, string, JsonValue>? own = null,
            Action<TOwn, TControls, JsonValue, long>? step = null, GlideOptions? options = null)
        {
            (this.room, this.read, this.own, this.step, this.options) = (room, read, own, step, options ?? new GlideOptions());
            (glide, viewTick) = (new Glide(this.options), room.Tick);
            room.OnPolled += Advance;
            room.OnState += _ => (viewTick, confirmed) = (room.Tick, null);
            room.OnClockRestart += () => (clock.Pace, confirmed) = (null, null);
            room.OnPace += SetPace;
            room.OnStatus += (_, _) => Forget();
            room.OnRollback += _ => Forget();
            room.OnMoved += _ => Restart(default);
        }

        /// <summary>The player's own part of the view as it is to be drawn now, or null. Read it once for each drawn frame.</summary>
        public TOwn? State
        {
            get
            {
                Advance();
                return after.IsNull ? null : glide.Draw(after, now, progress).As<TOwn>();
            }
        }

        /// <summary>How many views have shown a guess to be wrong. It stays still while the step agrees with the room.</summary>
        public int Corrections { get; private set; }

        InputEncoder Encoder => room.InputEncoder!;
        double TickMs => 1000 / room.TickRate;

        /// <summary>Stops sending and predicting. The room stays open, and soon takes the player's input as neutral.</summary>
        public void Dispose() => closed = true;

        void SetPace(long tick, double earlierMs)
        {
            if (sent.Find(one => one.Tick == tick) is not { } named) return;
            var stallMs = Math.Max(0, named.LateMs - UsualLatenessMs);
            clock.Pace = (tick, named.DueAt - (earlierMs > 0 ? Math.Max(0, earlierMs - stallMs) : earlierMs));
        }

        void Forget()
        {
            sent.Clear();
            (open, clock.Pace) = (null, null);
        }

        void Advance()
        {
            (now, progress) = (room.Now, null);
            // With no connection, the player stays where they were last drawn.
            if (closed || room.Status != Status.Open) return;
            if (!room.Ticking || room.TickRate <= 0 || room.InputEncoder == null || room.Rtt is not { } rtt || room.ServerTick() is not { } serverTick)
            {
                var isStale = open != null || confirmed == null;
                (open, confirmed) = (null, viewTick);
                if (isStale) Restart(OwnPart());
                return;
            }

            var estimate = serverTick + (rtt / 2 + MarginMs) / TickMs;
            if (open == null) clock.Start(Math.Max(estimate, Encoder.LastTick), now);
            var time = clock.Advance(now, TickMs, estimate);
            var due = (long)Math.Floor(time);
            var known = Math.Max(viewTick, (long)Math.Floor(serverTick - (rtt / 2 + 1000 / room.PatchRate + SilenceMs) / TickMs));
            if (open == null || (time - open.Tick) * TickMs > RepeatMs)
            {
                open = Stamp(due + 1, Read());
                Restart(Run(OwnPart(), InputsBetween(known, due)));
            }
            else
            {
                SendUpTo(time, open);
                if (known != confirmed) Correct(Run(OwnPart(), InputsBetween(known, due)));
            }
            (confirmed, progress) = (known, time - due);
        }

        void SendUpTo(double time, Stamped first)
        {
            var (due, input, neutral) = ((long)Math.Floor(time), Read(), Encoder.Neutral);
            // An input that is a whole tick overdue may be too late. Left as it is, it equals what the room would repeat.
            if (due <= first.Tick)
            {
                var (previous, changed) = (sent.Count > 0 ? sent[^1].Input : neutral, (JsonValue[])input.Clone());
                // A control that was pressed during this tick stays pressed until its end, so that a short tap is not lost.
                for (var i = 0; i < input.Length; i++) changed[i] = previous[i].Equals(neutral[i]) && input[i].Equals(neutral[i]) ? first.Input[i] : input[i];
                if (!changed.AsSpan().SequenceEqual(first.Input)) Change(Stamp(first.Tick, changed));
            }
            while (open!.Tick <= due)
            {
                room.SendInput(open.Tick, open.Input, open.SeenTick);
                open.LateMs = (time - open.Tick) * TickMs;
                open.DueAt = now - open.LateMs;
                sent.Add(open);
                open = Stamp(open.Tick + 1, open.Tick == due ? input : open.Input);
                if (after.IsNull) continue;
                Predict(after);
                glide.Begin(before, after);
            }
            while (sent.Count > 0 && now - sent[0].DueAt > KeepMs) sent.RemoveAt(0);
        }

        /// <summary>The input that the room uses in each tick after `known`, up to `due`.</summary>
        IEnumerable<Stamped> InputsBetween(long known, long due)
        {
            var (next, repeats) = (0, Math.Ceiling(RepeatMs * room.TickRate / 1000));
            for (var tick = Math.Max(known, (long)Math.Floor(due - KeepMs / TickMs)) + 1; tick <= due; tick++)
            {
                while (next < sent.Count && sent[next].Tick <= tick) next++;
                yield return Stamp(tick, next > 0 && tick - sent[next - 1].Tick <= repeats ? sent[next - 1].Input : Encoder.Neutral);
            }
        }

        Stamped Stamp(long tick, JsonValue[] input) => new Stamped(tick, input, room.SeenTick);

        JsonValue[] Read()
        {
            var input = Encoder.ToInput(JsonValue.From(read()), out var misfit);
            if (misfit != null && !warned) room.Platform.Report(new ArgumentException($"tickshard: {misfit} is not in the game's input, {Encoder.ToObject(Encoder.Neutral)}"));
            warned |= misfit != null;
            return input;
        }

        JsonValue OwnPart() => own == null || room.State.IsNull ? default : Run(own(room.State, room.You!), Array.Empty<Stamped>());

        /// <summary>Starts at a tick that does not follow from the last.</summary>
        void Restart(JsonValue start)
        {
            Predict(start);
            if (after.IsNull) glide = new Glide(options);
            else glide.Restart(before, after, now);
        }

        /// <summary>Predicts the same open tick again, from a newer view.</summary>
        void Correct(JsonValue start)
        {
            if (start.IsNull || after.IsNull)
            {
                Restart(start);
                return;
            }
            Predict(start);
            if (glide.Correct(before, after, now)) Corrections++;
        }

        /// <summary>Gives the open tick another input, unless that would take back movement that has been drawn.</summary>
        void Change(Stamped changed)
        {
            var end = Run(before, new[] { changed });
            if (end.IsNull || glide.Redirect(end)) (after, open) = (end, changed);
        }

        void Predict(JsonValue start) => (before, after) = (start, open == null ? start : Run(start, new[] { open }));

        /// <summary>The result is a copy, with the names of `TOwn`'s members.</summary>
        JsonValue Run(JsonValue start, IEnumerable<Stamped> inputs)
        {
            if (start.IsNull) return start;
            var draft = start.As<TOwn>();
            foreach (var one in inputs) step?.Invoke(draft, Encoder.ToObject(one.Input).As<TControls>(), room.State, one.Tick);
            return JsonValue.From(draft);
        }

        sealed class Stamped
        {
            public readonly long Tick;
            public readonly JsonValue[] Input;
            public readonly double? SeenTick;
            public double DueAt, LateMs;

            public Stamped(long tick, JsonValue[] input, double? seenTick) => (Tick, Input, SeenTick) = (tick, input, seenTick);
        }
    }
}
