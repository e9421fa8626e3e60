//! rustc cannot be asked about these two without an error.

#[derive(serde::Deserialize)]
struct Reading {
    level: Option<i32>,
}

mod own_macro {
    macro_rules! matches {
        ($value:expr, $pattern:pat) => {
            !std::matches!($value, $pattern)
        };
    }

    flume_runtime::pipeline! {
        fn job(input: &str) -> u64 {
            read_csv::<super::Reading>(input).filter(|r| matches!(r.level, Some(1))).len()
        }
    }
}

mod own_method {
    trait Missing {
        fn is_none(self) -> bool;
    }

    impl Missing for Option<i32> {
        fn is_none(self) -> bool {
            self.unwrap_or(-1) < 0
        }
    }

    flume_runtime::pipeline! {
        fn job(input: &str) -> u64 {
            read_csv::<super::Reading>(input).filter(|r| r.level.is_none()).len()
        }
    }
}

fn main() {}
