//! What every store must do.

use std::io::{ErrorKind, Read};
use std::path::Path;

use flume_io::store::folder::Names;
use flume_io::store::location::child;
use flume_io::store::{self, IfExists};

pub fn text(path: &Path) -> Option<String> {
    let file = store::of(path).find(path).unwrap()?.into_file().unwrap();
    let mut text = String::new();
    file.stream().unwrap().read_to_string(&mut text).unwrap();
    Some(text)
}

/// `root` is a folder that does not exist yet.
pub fn check_contract(root: &Path) {
    let (store, [a, b, c]) = (store::of(root), ["a", "in/b", "c"].map(|name| child(root, name)));
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, "staged").unwrap();

    let puts = std::thread::scope(|scope| {
        let put =
            |text: &'static str| store.put(&a, text.as_bytes(), IfExists::Fail).map(|()| text);
        ["one", "two", "six"]
            .map(|text| scope.spawn(move || put(text)))
            .map(|it| it.join().unwrap())
    });
    assert!(puts.iter().flatten().copied().eq(text(&a).as_deref()), "{puts:?}");
    let refusal = store.put(&a, b"late", IfExists::Fail).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::AlreadyExists);

    let listed = store.find(&a).unwrap().unwrap().into_file().unwrap();
    store.put(&a, b"other", IfExists::Replace).unwrap();
    assert!(store.open(&listed).and_then(|file| file.read_at(&mut [0], 1)).is_err());

    let [kept, dropped] = [&b, &c].map(|path| store.stage(source.path(), path).unwrap());
    assert_eq!(text(&b), None);
    store.complete(&kept).unwrap();
    store.abort(&dropped).and_then(|()| store.abort(&dropped)).unwrap();
    assert_eq!((text(&b).as_deref(), text(&c)), (Some("staged"), None));

    store.copy(&a, &b).and_then(|()| store.delete(&[a, c])).unwrap();
    assert_eq!(text(&b).as_deref(), Some("other"));
    let left = store.list(root, Names::ALL).unwrap();
    assert!(matches!(&left[..], [only] if only.is_folder() && only.path == child(root, "in")));
}
