//! The `pipeline!` macro.

/// Plans batch jobs while the crate compiles.
///
/// A block holds functions. One that names no `PCollection` or `PTable` in its signature is a *job*,
/// and calling it gives a [`Job`](crate::Job). One that does is a *transform*, which jobs and other
/// transforms call.
///
/// ```
/// use flume_runtime::pipeline;
///
/// pipeline! {
///     fn words(lines: PCollection<&str>) -> PCollection<&str> {
///         lines.flat_map(|line| line.split_whitespace())
///     }
///
///     fn most_frequent(text: &str) -> Vec<(String, u64)> {
///         words(from_iter(text.lines())).count().top_by_key(1, |(_, n)| *n)
///     }
/// }
///
/// assert_eq!(most_frequent("to be or\nnot to").run()?, [("to".to_owned(), 2)]);
/// # Ok::<(), flume_runtime::Error>(())
/// ```
///
/// A block of statements is an expression: a job that borrows the variables around it.
///
/// ```
/// let limit = 10_u64;
/// let evens = flume_runtime::pipeline! { from_iter(0..limit).filter(|n| n % 2 == 0).len() };
/// assert_eq!(evens.run()?, 5);
/// # Ok::<(), flume_runtime::Error>(())
/// ```
///
/// The [guide](crate::manual::guide) goes on from here, and [every operator](crate::manual::operators)
/// has a reference.
#[macro_export]
macro_rules! pipeline {
    // `$crate` finds the runtime under whatever name the user's manifest gives it.
    ($($tokens:tt)*) => { $crate::__private::plan! { $crate { $($tokens)* } } };
}
