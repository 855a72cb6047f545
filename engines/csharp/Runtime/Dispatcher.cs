#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Tickshard
{
    /// <summary>Calls the game's code. A listener that throws is reported, and harms nothing else.</summary>
    sealed class Dispatcher
    {
        /// <summary>`GetInvocationList` allocates, so each event's list is kept until its listeners change.</summary>
        static readonly ConditionalWeakTable<Delegate, Delegate[]> Lists = new ConditionalWeakTable<Delegate, Delegate[]>();

        readonly Platform platform;
        readonly Queue<Action> later = new Queue<Action>();

        public Dispatcher(Platform platform) => this.platform = platform;

        /// <summary>Once it is set, no more events are raised.</summary>
        public bool Ended { get; set; }

        public void Emit(Action? listeners) => Emit(listeners, (listener, _, _) => ((Action)listener)(), 0, 0);

        public void Emit<A>(Action<A>? listeners, A a) => Emit(listeners, (listener, first, _) => ((Action<A>)listener)(first), a, 0);

        public void Emit<A, B>(Action<A, B>? listeners, A a, B b) => Emit(listeners, (listener, first, second) => ((Action<A, B>)listener)(first, second), a, b);

        /// <summary>Completing a task runs the code that awaits it, so that waits until the client is between two frames.</summary>
        public void Later(Action action) => later.Enqueue(action);

        public void Flush()
        {
            while (later.TryDequeue(out var action)) action();
        }

        void Emit<A, B>(Delegate? listeners, Action<Delegate, A, B> call, A a, B b)
        {
            if (listeners == null) return;
            foreach (var listener in Lists.GetValue(listeners, all => all.GetInvocationList()))
            {
                try
                {
                    if (!Ended) call(listener, a, b);
                }
                catch (Exception error)
                {
                    platform.Report(error);
                }
            }
        }
    }
}
