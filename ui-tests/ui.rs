//! Each case makes one kind of mistake. `TRYBUILD=overwrite cargo test -p ui-tests` records new wording.

#[test]
fn each_mistake_gives_one_error() {
    let cases = trybuild::TestCases::new();
    for folder in ["planner", "syntax", "types"] {
        cases.compile_fail(format!("{folder}/*.rs"));
    }
}
