#[derive(serde::Serialize, serde::Deserialize)]
struct User {
    id: u64,
    is_deleted: bool,
}

trait Live {
    fn is_some(self) -> bool;
}

impl Live for Option<User> {
    fn is_some(self) -> bool {
        self.is_some_and(|user| !user.is_deleted)
    }
}

flume_runtime::pipeline! {
    fn known(users: &str) -> Vec<(u64, bool)> {
        let users = read_csv::<User>(users).key_by(|user| user.id);
        from_iter([(1, ())]).left_join(users).map_values(|((), user)| user.is_some()).collect()
    }
}

fn main() {}
