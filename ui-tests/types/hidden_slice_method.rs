#[derive(serde::Serialize, serde::Deserialize)]
struct Event {
    user: u64,
    time: u64,
}

trait Windowed {
    fn windows(&self, length: u64) -> std::vec::IntoIter<u64>;
}

impl Windowed for Vec<Event> {
    fn windows(&self, length: u64) -> std::vec::IntoIter<u64> {
        Vec::from_iter(self.iter().map(|event| event.time / length)).into_iter()
    }
}

flume_runtime::pipeline! {
    fn windows(input: &str) -> Vec<(u64, usize)> {
        let users = read_csv::<Event>(input).key_by(|event| event.user).group_by_key();
        users.map_values(|events| events.collect::<Vec<_>>().windows(60).count()).collect()
    }
}

fn main() {}
