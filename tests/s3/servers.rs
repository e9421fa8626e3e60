//! What is asked of the server, and what becomes of its stranger answers.

use std::sync::{Arc, Mutex};

use crate::proxy::{self, response};
use crate::{by_rest, child_argument, in_child, new_root, numbers, read};

/// Runs the child through a relay, and gives the heads of its requests.
fn requests(argument: &str) -> Vec<String> {
    let heads = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&heads);
    let relay = proxy::start(move |head: &str| {
        seen.lock().unwrap().push(head.to_owned());
        None
    });
    assert_eq!(in_child(argument, &[("AWS_ENDPOINT", &relay)]), None);
    heads.lock().unwrap().clone()
}

#[test]
fn a_wrong_secret_is_an_error_that_shows_no_credential() {
    if let Some(root) = child_argument() {
        return numbers(1, &format!("{root}/a.txt")).run().unwrap();
    }
    let error = in_child(&new_root(), &[("AWS_SECRET_ACCESS_KEY", "not-the-secret")]).unwrap();
    assert!(error.contains("SignatureDoesNotMatch"), "{error}");
    let key = std::env::var("AWS_ACCESS_KEY_ID").unwrap();
    assert!(!error.contains("not-the-secret") && !error.contains(&key));
}

#[test]
fn replacing_a_directory_copies_nothing_and_sends_each_part_once() {
    if let Some(output) = child_argument() {
        return by_rest(6, 3, &output).run().unwrap();
    }
    let output = format!("{}/out/", new_root());
    by_rest(5, 5, &output).run().unwrap();
    let requests = requests(&output);
    assert!(!requests.iter().any(|head| head.contains("x-amz-copy-source")));
    assert_eq!(requests.iter().filter(|head| head.contains("partNumber=")).count(), 3);
    assert_eq!(read(&output), "0 3 1 4 2 5");
}

#[test]
fn a_glob_lists_only_the_names_that_start_as_it_does() {
    if let Some(root) = child_argument() {
        return assert_eq!(read(&format!("{root}/2025-*")), "0 1");
    }
    let root = new_root();
    numbers(2, &format!("{root}/2025-01.txt")).run().unwrap();
    numbers(3, &format!("{root}/2024-01.txt")).run().unwrap();
    let requests = requests(&root);
    let mut listings = requests.iter().filter_map(|head| head.split_once("prefix=")).peekable();
    assert!(listings.peek().is_some());
    for (_, rest) in listings {
        let prefix = rest.split([' ', '&']).next().unwrap();
        assert!(prefix.contains("%2F2025-") || prefix.ends_with("%2F_"), "{prefix}");
    }
}

/// The test server refuses to hold such keys, so the relay makes the listing up.
#[test]
fn keys_that_name_no_file_are_skipped() {
    if let Some(root) = child_argument() {
        let files = flume_runtime::pipeline! { read_files(format!("{root}/")).len() };
        return assert_eq!(files.run().unwrap(), 1);
    }
    let root = new_root();
    numbers(0, &format!("{root}/a.txt")).run().unwrap();
    let folder = root.rsplit_once('/').unwrap().1.to_owned();
    let relay = proxy::start(move |head: &str| {
        let object = |name| {
            format!(
                "<Contents><Key>{folder}/{name}</Key><Size>0</Size>\
                 <LastModified>2025-01-01T00:00:00Z</LastModified></Contents>"
            )
        };
        let objects = ["", "/b.txt", "a.txt", "empty/", "x_$folder$"].map(object).concat();
        let folders = format!("<CommonPrefixes><Prefix>{folder}//</Prefix></CommonPrefixes>");
        let listing = format!("<ListBucketResult>{objects}{folders}</ListBucketResult>");
        head.contains("list-type=2").then(|| response(200, "", &listing))
    });
    assert_eq!(in_child(&root, &[("AWS_ENDPOINT", &relay)]), None);
}

#[test]
fn a_bucket_in_another_region_names_the_setting() {
    if let Some(root) = child_argument() {
        return drop(read(&format!("{root}/a.txt")));
    }
    for status in [301, 400] {
        let moved = response(status, "x-amz-bucket-region: eu-north-1\r\n", "");
        let relay = proxy::start(move |_: &str| Some(moved.clone()));
        let error = in_child(&new_root(), &[("AWS_ENDPOINT", &relay)]).unwrap();
        assert!(error.contains("set AWS_REGION=eu-north-1"), "{error}");
    }
}
