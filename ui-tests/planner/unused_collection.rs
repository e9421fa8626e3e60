use flume_runtime::pipeline;

pipeline! {
    fn job() -> u64 {
        let numbers = from_iter([1]);
        let doubled = numbers.map(|n| n * 2);
        let _quiet = numbers.map(|n| n * 3);
        numbers.inspect(|n| println!("{n}"));
        numbers.len()
    }
}

fn main() {}
