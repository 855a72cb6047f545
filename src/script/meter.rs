//! The time, memory and stack that one hook may take.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::{Context, Runtime, qjs};
use rustix::time::{ClockId, clock_gettime};

const MAX_NEW_BYTES: usize = 128 << 20;
/// What a hook that is out of memory still gets, so that its error can say where it was.
const GRACE_BYTES: usize = 1 << 20;
/// Threads that run JavaScript have far more.
const STACK_BYTES: usize = 8 << 20;
/// The interpreter asks for the time only after 10,000 steps, which is too seldom if each builds a large value.
const BYTES_PER_CLOCK_CHECK: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Exceeded {
    #[error("it ran for more than {} ms", .0.as_millis())]
    Time(Duration),
    #[error("it took more than {} MiB of memory", MAX_NEW_BYTES >> 20)]
    Memory,
}

/// Watches one runtime.
#[derive(Default)]
pub(super) struct Meter {
    /// Null except while code runs, and nothing is limited then.
    runtime: Cell<*mut qjs::JSRuntime>,
    live_bytes: Cell<usize>,
    max_bytes: Cell<usize>,
    unchecked_bytes: Cell<usize>,
    max_time: Cell<Duration>,
    /// The thread's CPU time at the first check. A short hook has no check, and so never reads a clock.
    since: Cell<Option<Duration>>,
    exceeded: Cell<Option<Exceeded>>,
}

impl Meter {
    pub(super) fn runtime(self: &Rc<Self>) -> rquickjs::Result<Runtime> {
        let (runtime, meter) = (Runtime::new_with_alloc(Heap(self.clone()))?, self.clone());
        runtime.set_interrupt_handler(Some(Box::new(move || {
            meter.check_time();
            meter.exceeded.get().is_some()
        })));
        Ok(runtime)
    }

    pub(super) fn live_bytes(&self) -> usize {
        self.live_bytes.get()
    }

    /// Runs `code`, which must not unwind, within the limits. It counts CPU time, so a busy machine fails no hook.
    pub(super) fn limit<T>(
        &self,
        context: &Context,
        max_time: Duration,
        code: impl FnOnce() -> T,
    ) -> (T, Option<Exceeded>) {
        let runtime = context.get_runtime_ptr();
        // SAFETY: the context keeps its runtime alive, and both calls only set numbers.
        unsafe {
            qjs::JS_UpdateStackTop(runtime);
            qjs::JS_SetMaxStackSize(runtime, STACK_BYTES as _);
        }
        self.max_bytes.set(self.live_bytes() + MAX_NEW_BYTES);
        self.max_time.set(max_time);
        self.since.set(None);
        self.runtime.set(runtime);
        let result = code();
        self.runtime.set(ptr::null_mut());
        (result, self.exceeded.take())
    }

    /// Makes every call fail until [`Self::limit`] returns, so that no code can catch its error and carry on.
    pub(super) fn forbid_calls(&self) {
        if !self.runtime.get().is_null() {
            // SAFETY: `limit` is running, and so holds the runtime.
            unsafe { qjs::JS_SetMaxStackSize(self.runtime.get(), 1) }
        }
    }

    /// [`Self::forbid_calls`] does not reach functions that are written in Rust, so those that can be slow ask this.
    pub(super) fn check(&self) -> Result<(), Exceeded> {
        self.exceeded.get().map_or(Ok(()), Err)
    }

    fn stop(&self, why: Exceeded) {
        self.exceeded.update(|earlier| earlier.or(Some(why)));
        self.forbid_calls();
    }

    fn check_time(&self) {
        if self.runtime.get().is_null() {
            return;
        }
        let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        self.since.update(|since| since.or(Some(now)));
        if self.since.get().is_some_and(|since| now - since > self.max_time.get()) {
            self.stop(Exceeded::Time(self.max_time.get()));
        }
    }

    fn allows(&self, more_bytes: usize) -> bool {
        if self.runtime.get().is_null() {
            return true;
        }
        if self.live_bytes().saturating_add(more_bytes) > self.max_bytes.get() {
            if self.exceeded.get().is_none() {
                self.max_bytes.update(|max_bytes| max_bytes + GRACE_BYTES);
            }
            self.stop(Exceeded::Memory);
            return false;
        }
        self.count_work(more_bytes);
        true
    }

    /// Native code has built a value of this size, which the interpreter counts as one step.
    pub(super) fn count_work(&self, size_bytes: usize) {
        self.unchecked_bytes.update(|bytes| bytes + size_bytes);
        if self.unchecked_bytes.get() > BYTES_PER_CLOCK_CHECK {
            self.unchecked_bytes.set(0);
            self.check_time();
        }
    }
}

/// Counts what a runtime holds. QuickJS's own limit is for the whole runtime, which all of a game's rooms share.
struct Heap(Rc<Meter>);

impl Heap {
    /// Counts the block that `allocate` gives in place of one of `old_bytes`.
    fn grow(&self, old_bytes: usize, new_bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let block = if self.0.allows(new_bytes.saturating_sub(old_bytes)) { allocate() } else { ptr::null_mut() };
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just given this block.
            self.0.live_bytes.update(|bytes| bytes + unsafe { Self::usable_size(block) } - old_bytes);
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator`, and goes back to it.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.grow(0, size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.grow(0, count.saturating_mul(size), || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        self.0.live_bytes.update(|bytes| bytes - unsafe { Self::usable_size(block) });
        unsafe { RustAllocator.dealloc(block) }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        unsafe { self.grow(Self::usable_size(block), size, || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}
