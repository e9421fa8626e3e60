use flume_runtime::pipeline;

pipeline! {
    fn printed() -> u64 {
        let numbers = from_iter([1]);
        println!("{numbers:?}");
        numbers.len()
    }

    fn iterated() {
        for number in from_iter([1]) {
            println!("{number}");
        }
    }

    fn passed() -> u64 {
        helper(from_iter([1]).map(|n| n + 1)).len()
    }
}

fn main() {}
