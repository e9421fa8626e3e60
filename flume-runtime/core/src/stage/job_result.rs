//! Tells whether a job's own result is an `Err`, in which case it publishes nothing.

use std::any::type_name;
use std::mem::discriminant;

/// Whether `result` is the standard `Result`, under any alias, and an `Err`.
///
/// A job's type may be generic, or inferred only by its caller, so no bound or method lookup can
/// ask this. Discriminants of two types can be compared only as text.
#[must_use]
pub fn is_err<T>(result: &T) -> bool {
    let without_arguments = |name: &'static str| name.split('<').next();
    without_arguments(type_name::<T>()) == without_arguments(type_name::<Result<(), ()>>())
        && format!("{:?}", discriminant(result))
            == format!("{:?}", discriminant(&Err::<(), ()>(())))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::is_err;

    #[test]
    fn only_an_err_is_one_whatever_its_layout() {
        assert!(is_err(&Err::<String, ()>(())) && !is_err(&Ok::<String, ()>(String::new())));
        assert!(is_err(&Err::<(), Box<u8>>(0.into())) && !is_err(&Ok::<(), Box<u8>>(())));
        assert!(is_err(&Err::<Infallible, u8>(0)) && !is_err(&Ok::<u8, Infallible>(1)));
        assert!(
            !is_err(&Some(Err::<(), ()>(()))) && !is_err(&(Err::<(), ()>(()), 1)) && !is_err(&1)
        );
    }
}
