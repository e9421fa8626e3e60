//! Values, plain statements, and the variables that closures capture.

use flume_runtime::{ErrorKind, pipeline};

use crate::Folder;

#[derive(Debug, PartialEq)]
struct Summary {
    total: u64,
    shares: Vec<String>,
}

pipeline! {
    /// A job with a doc comment and a struct for a result.
    #[plan(max_mscrs = 2)]
    fn shares(sales: &[(u8, u64)], digits: usize) -> Summary {
        let sales = from_iter(sales.iter().copied());
        let total = sales.values().sum();
        let names = sales.map(|(shop, _)| (shop, format!("shop {shop}"))).collect_map();
        let scale = 100.0 / f64::from(u32::try_from(total)?);
        let shares = sales.map(|(shop, cents)| {
            format!("{}: {:.digits$}% of {total}", names[&shop], f64::from(u32::try_from(cents).unwrap()) * scale)
        });
        Summary { total, shares: shares.collect() }
    }

    fn early(limit: u64) -> &'static str {
        let count = from_iter(0..10).len();
        if count > limit {
            return "many";
        }
        "few"
    }
}

#[test]
fn closures_and_statements_use_values() {
    let expected = ["shop 1: 25.0% of 4", "shop 2: 75.0% of 4"].map(String::from).to_vec();
    assert_eq!(shares(&[(1, 1), (2, 3)], 1).run().unwrap(), Summary { total: 4, shares: expected });
}

#[test]
fn a_question_mark_fails_the_job() {
    assert_eq!(shares(&[(1, u64::MAX)], 1).run().unwrap_err().kind(), ErrorKind::User);
}

#[test]
fn a_job_may_return_early() {
    assert_eq!((early(3).run().unwrap(), early(30).run().unwrap()), ("many", "few"));
}

#[test]
fn a_closure_sees_the_variable_of_its_own_statement() {
    let k = 1000;
    let job = pipeline! {
        let x = from_iter([0]).map(|v| v + k);
        let k = 100;
        let x = x.map(move |v| format!("{v} {k}"));
        let mut k = 10;
        let x = x.map(|text| format!("{text} {k}"));
        k += 1;
        let x = x.map(|text| format!("{text} {}", k + 1));
        let k = from_iter([5]).sum();
        let x = x.map(|text| format!("{text} {k}"));
        let k = "last";
        x.map(|text| text + k).collect()
    };
    assert_eq!(job.plan().mscr_count(), 2);
    assert_eq!(job.run().unwrap(), ["1000 100 10 12 5last"]);
}

#[test]
fn a_changed_container_is_seen_as_it_was() {
    let job = pipeline! {
        let mut allowed = vec![1];
        let x = from_iter(1..=3);
        let before = x.filter(|n| allowed.contains(n));
        allowed.push(2);
        (before.collect(), x.filter(|n| allowed.contains(n)).collect())
    };
    assert_eq!(job.run().unwrap(), (vec![1], vec![1, 2]));
}

#[test]
fn a_value_may_be_moved_after_a_closure_used_it() {
    let job = pipeline! {
        let seen = from_iter([1, 2]).collect_set();
        let known = from_iter([2, 3]).filter(|n| seen.contains(n)).len();
        let mut seen: Vec<i32> = seen.into_iter().collect();
        seen.sort_unstable();
        (known, seen)
    };
    assert_eq!(job.run().unwrap(), (1, vec![1, 2]));
}

#[test]
fn values_stand_inside_expressions_macros_and_arguments() {
    let folder = Folder::new();
    let job = pipeline! {
        let x = from_iter([3_u64, 1, 2]);
        assert_eq!(x.len(), 3);
        let half = usize::try_from(x.len())? - 1;
        x.take(half).write_lines(folder.path(&format!("first{half}")));
        (x.sum() / x.len(), x.max().unwrap_or(0), format!("{}", x.top(half).len()))
    };
    assert_eq!(job.run().unwrap(), (2, 3, "2".to_owned()));
    assert_eq!(folder.lines("first2"), ["1", "3"]);
}

#[test]
fn a_source_follows_the_statements_before_it() {
    let folder = Folder::new();
    let path = folder.path("made");
    let job = pipeline! {
        let count = from_iter(0..3).len();
        std::fs::write(&path, count.to_string())?;
        read_lines(&path).collect()
    };
    assert_eq!(job.run().unwrap(), ["3"]);
}

#[test]
fn items_macros_and_closures_may_be_declared_in_a_job() {
    struct Scaler(u32);
    impl Scaler {
        fn total(&self) -> u32 {
            let job = pipeline! {
                const BASE: u32 = 10;
                let offset = 1;
                macro_rules! shifted { ($n:expr) => { $n + offset }; }
                let double = |n: u32| n * 2;
                from_iter(0..2).map(|n| shifted!(n) * self.0 + BASE).map(double).sum()
            };
            job.run().unwrap()
        }
    }
    assert_eq!(Scaler(3).total(), 58);
}
