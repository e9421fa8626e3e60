//! Calls the user's closures. The argument comes first, so rustc knows its type when it checks the
//! closure, and the result may borrow from it.

use std::cell::Cell;

use flume_core::stage::{Blame, Failure, Worker};

/// Calls the closure of `operator`.
#[inline(always)]
pub fn call<A, R>(operator: u32, argument: A, function: impl Fn(A) -> R) -> R {
    let blame = Blame(operator);
    let result = function(argument);
    blame.clear();
    result
}

/// Calls a predicate.
#[inline(always)]
pub fn test<A>(operator: u32, argument: A, function: impl Fn(A) -> bool) -> bool {
    call(operator, argument, function)
}

/// Calls the closure of `inspect`.
#[inline(always)]
pub fn inspect<A>(operator: u32, argument: A, function: impl Fn(A)) {
    call(operator, argument, function);
}

/// Calls the closure of `filter_map`.
#[inline(always)]
pub fn call_optional<A, R>(
    operator: u32,
    argument: A,
    function: impl Fn(A) -> Option<R>,
) -> Option<R> {
    call(operator, argument, function)
}

/// Gives the `return` inside a macro such as `bail!` a function of its own to leave.
pub fn attempt<T, E>(statement: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    statement()
}

/// Fails the job if `result` is an error.
#[inline(always)]
pub fn or_fail<T>(w: &Worker<'_>, operator: u32, result: Result<T, Failure>) -> Option<T> {
    result.map_err(|failure| w.fail_record(operator, failure)).ok()
}

/// As [`or_fail`], for an error that no record caused.
pub fn or_fail_stage<T>(w: &Worker<'_>, operator: u32, result: Result<T, Failure>) -> Option<T> {
    result.map_err(|failure| w.fail(failure.into_error().blaming(operator))).ok()
}

/// Calls a `parallel_do` closure, which has the rest of the stage pasted into it.
#[inline(always)]
pub fn call_emitting<A>(operator: u32, argument: A, mut function: impl FnMut(A)) {
    let blame = Blame(operator);
    function(argument);
    blame.clear();
}

/// Makes one thread's `map_init` state.
pub fn initial<S>(operator: u32, init: impl Fn() -> S) -> S {
    call(operator, (), |()| init())
}

/// Calls the closure of `map_init`.
#[inline(always)]
pub fn call_with_state<S, A, R>(
    operator: u32,
    state: S,
    argument: A,
    function: impl Fn(S, A) -> R,
) -> R {
    let blame = Blame(operator);
    let result = function(state, argument);
    blame.clear();
    result
}

/// Calls the closure of `write_with`.
#[inline(always)]
pub fn call_encoder<T: ?Sized, R>(
    out: &mut dyn std::io::Write,
    record: &T,
    function: impl Fn(&mut dyn std::io::Write, &T) -> R,
) -> R {
    function(out, record)
}

/// Calls an operator that was not fused with its producer.
#[inline(never)]
pub fn unfused<A>(argument: A, operator: &mut dyn FnMut(A)) {
    std::hint::black_box(operator)(argument);
}

/// What a `flat_map` closure returned. Iterators are lazy, so each step may run the user's code.
pub struct Each<I>(u32, I);

/// Iterates over what the closure of `operator` returned.
#[inline(always)]
pub fn each<I: IntoIterator>(operator: u32, items: I) -> Each<I::IntoIter> {
    Each(operator, items.into_iter())
}

/// Iterates over what the closure of `try_flat_map` returned, or fails the job.
#[inline(always)]
pub fn each_or_fail<I: IntoIterator>(
    w: &Worker<'_>,
    operator: u32,
    items: Result<I, Failure>,
) -> Each<std::iter::Flatten<std::option::IntoIter<I>>> {
    Each(operator, or_fail(w, operator, items).into_iter().flatten())
}

impl<I: Iterator> Iterator for Each<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        let blame = Blame(self.0);
        let item = self.1.next();
        blame.clear();
        item
    }
}

/// Tells rustc that a stage is `Fn`, so that it blames the closure that changes what it captured.
#[inline(always)]
pub fn stage<F: Fn(&Worker<'_>)>(body: F) -> F {
    body
}

/// Ends the borrow that keeps a statement from changing what a closure has captured.
#[inline(always)]
pub fn still_captured<T>(_variables: &T) {}

/// A stage's row counters.
#[must_use]
pub fn counters<const N: usize>() -> [Cell<u64>; N] {
    [const { Cell::new(0) }; N]
}

/// Counts one row.
#[inline(always)]
pub fn count(counter: &Cell<u64>) {
    counter.set(counter.get().wrapping_add(1));
}

/// Something that an arm made, from code that runs only if that arm was taken.
#[inline(always)]
pub fn taken<T>(made: &Option<T>) -> &T {
    made.as_ref().expect("records enter only the arm that was taken")
}

/// As [`taken`].
#[inline(always)]
pub fn taken_mut<T>(made: &mut Option<T>) -> &mut T {
    made.as_mut().expect("records enter only the arm that was taken")
}
