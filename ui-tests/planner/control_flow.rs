use flume_runtime::pipeline;

pipeline! {
    fn immutable() -> u64 {
        let numbers = from_iter([1]);
        for _ in 0..3 {
            numbers = numbers.map(|n| n + 1);
        }
        numbers.len()
    }

    fn missing_arm(is_even: bool) -> u64 {
        let numbers = if is_even { from_iter([2]) };
        numbers.len()
    }

    fn assigned_in_one_arm(is_even: bool) -> u64 {
        let numbers;
        if is_even { numbers = from_iter([2]); }
        numbers.len()
    }

    fn broken_out() -> u64 {
        let numbers = from_iter([1]);
        let last = loop {
            break numbers;
        };
        last.len()
    }

    fn guarded(least: Option<u8>) -> bool {
        let numbers = from_iter([1]);
        match least {
            Some(least) if numbers.filter(|n| *n > least).len() > 0 => true,
            _ => false,
        }
    }

    fn configured() {
        #[cfg(test)]
        from_iter([1]).write_lines("debug.txt");
    }

    fn early(numbers: PCollection<u8>, is_done: bool) -> PCollection<u8> {
        if is_done {
            return numbers;
        }
        numbers.map(|n| n + 1)
    }
}

fn main() {}
