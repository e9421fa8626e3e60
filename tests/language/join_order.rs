//! `size_ratio` decides which side of a join is read first, and so how much is shuffled.

use flume_runtime::{Job, JobBody, Options, pipeline};

const USERS: u64 = 200_000;
const VISITS: u64 = 100_000;

pipeline! {
    fn few(users: PCollection<u64>) -> PCollection<u64> {
        users.filter(|user| user % 10_000 == 0).size_ratio(0.0001)
    }

    fn without_a_ratio() -> u64 {
        let admins = from_iter(0..USERS).filter(|user| user % 10_000 == 0);
        from_iter(0..VISITS).map(|user| (user, user)).semi_join(admins).len()
    }

    fn with_a_ratio() -> u64 {
        let admins = from_iter(0..USERS).filter(|user| user % 10_000 == 0).size_ratio(0.0001);
        from_iter(0..VISITS).map(|user| (user, user)).semi_join(admins).len()
    }

    fn with_ratios_that_multiply() -> u64 {
        let some = from_iter(0..USERS).filter(|user| user % 100 == 0).size_ratio(0.6);
        let admins = some.filter(|user| user % 10_000 == 0).size_ratio(0.6);
        from_iter(0..VISITS).map(|user| (user, user)).semi_join(admins).len()
    }

    fn with_a_ratio_in_a_transform() -> u64 {
        from_iter(0..VISITS).map(|user| (user, user)).semi_join(few(from_iter(0..USERS))).len()
    }

    fn with_a_ratio_before_another_shuffle() -> u64 {
        let admins = from_iter(0..USERS).filter(|user| user % 10_000 == 0).size_ratio(0.0001);
        from_iter(0..VISITS).map(|user| (user, user)).semi_join(admins.distinct()).len()
    }

    fn with_a_ratio_on_another_branch() -> u64 {
        let users = from_iter(0..USERS);
        let odd = users.filter(|user| *user == 1).size_ratio(0.0001).distinct().len();
        let admins = users.filter(|user| user % 10_000 == 0);
        let visits = from_iter(0..VISITS).map(|user| (user, user)).semi_join(admins).len();
        visits * odd
    }
}

fn bytes_shuffled(job: Job<u64, impl JobBody<u64>>) -> u64 {
    let outcome = job.run_with(&Options::new().threads(1)).unwrap();
    assert_eq!(outcome.value, 10);
    outcome.report.bytes_shuffled()
}

#[test]
fn a_large_input_that_shrinks_is_read_first_and_filters_the_other_side() {
    let whole = bytes_shuffled(without_a_ratio());
    assert!(whole > VISITS * 16, "{whole}");
    for hinted in [
        bytes_shuffled(with_a_ratio()),
        bytes_shuffled(with_ratios_that_multiply()),
        bytes_shuffled(with_a_ratio_in_a_transform()),
        bytes_shuffled(with_a_ratio_before_another_shuffle()),
    ] {
        assert!(hinted * 10 < whole, "{hinted} of {whole}");
    }
    assert!(bytes_shuffled(with_a_ratio_on_another_branch()) >= whole);
}
