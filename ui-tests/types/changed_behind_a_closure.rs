use flume_runtime::pipeline;

macro_rules! bump {
    ($variable:ident) => {
        $variable += 1
    };
}

struct Counter(u32);

impl Counter {
    fn advance(&mut self) {
        self.0 += 1;
    }
}

pipeline! {
    fn by_a_macro() -> u64 {
        let mut k = 3;
        let small = from_iter(0..10).filter(|n| *n < k);
        bump!(k);
        small.len()
    }

    fn by_an_earlier_closure() -> u64 {
        let mut k = 3;
        let mut raise = || k += 1;
        let small = from_iter(0..10).filter(|n| *n < k);
        raise();
        small.len()
    }

    fn in_an_arm(on: bool) -> u64 {
        let mut k = 3;
        let mut numbers = from_iter(0..10);
        if on {
            numbers = numbers.filter(|n| *n < k);
            bump!(k);
        }
        numbers.len()
    }
}

fn main() {
    let mut counter = Counter(3);
    let _by_a_method = pipeline! {
        let small = from_iter(0..10).filter(|n| *n < counter.0);
        counter.advance();
        small.len()
    };
}
