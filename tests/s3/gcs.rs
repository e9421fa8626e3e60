//! The GCS client against the S3 server, through a relay that renames GCS's headers. This shows what
//! the client sends, and not that GCS answers as the relay does.

use std::process::Command;

use crate::{child_argument, in_child, numbers, proxy, server};

/// The S3 server knows no GCS token, so the bucket is open to all.
fn new_open_bucket() -> String {
    let name = format!("gcs{:x}", fastrand::u64(..));
    let policy = format!(
        r#"{{"Version": "2012-10-17", "Statement": [{{"Effect": "Allow", "Principal": "*",
            "Action": "s3:*", "Resource": ["arn:aws:s3:::{name}", "arn:aws:s3:::{name}/*"]}}]}}"#
    );
    let user = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|it| std::env::var(it).unwrap());
    for (query, body) in [("", ""), ("?policy=", &policy)] {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
        curl.args([
            "--header",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "--user",
            &user.join(":"),
        ]);
        curl.args(["--request", "PUT", "--data-binary", body]);
        assert!(curl.arg(format!("http://{}/{name}{query}", server())).status().unwrap().success());
    }
    name
}

fn start_relay() -> String {
    proxy::intercept(server(), |head, pass_on| {
        let token = "authorization: Bearer t0ken\r\n";
        if !head.contains(token) {
            return proxy::response(401, "", head);
        }
        let head =
            head.replace(token, "").replace("x-goog-if-generation-match: 0", "if-none-match: *");
        let answer = pass_on(&head.replace("x-goog-", "x-amz-"));
        match answer.split(' ').nth(1) {
            // GCS tells of a missing object where S3 does not, and the contract deletes one: `c`.
            Some("204") if head.starts_with("DELETE") && head.contains("%2Fc ") => {
                proxy::response(404, "", "")
            }
            _ => {
                answer.replace("x-amz-meta-", "x-goog-meta-").replace("X-Amz-Meta-", "x-goog-meta-")
            }
        }
    })
}

/// Runs the child with none of this machine's credentials, and gives its error.
fn with(root: &str, credentials: &[(&str, &str)]) -> Option<String> {
    let (home, relay) = (tempfile::tempdir().unwrap(), start_relay());
    let own: Vec<_> = std::env::vars().map(|(name, _)| name).collect();
    let own =
        own.iter().filter(|name| name.starts_with("GOOGLE_") || name.starts_with("FLUME_GCS"));
    let mut variables: Vec<_> = own.map(|name| (name.as_str(), "")).collect();
    variables.extend([("HOME", home.path().to_str().unwrap()), ("GOOGLE_BASE_URL", &relay)]);
    variables.push(("GOOGLE_ALLOW_HTTP", "true"));
    in_child(root, &[&variables, credentials].concat())
}

#[test]
fn gcs_is_a_store() {
    if let Some(root) = child_argument() {
        flume_runtime::init();
        crate::store::check_contract(format!("{root}/contract").as_ref());
        for (rows, folders) in [(6, 3), (4, 2)] {
            crate::by_rest(rows, folders, &format!("{root}/out/")).run().unwrap();
        }
        assert_eq!(crate::read(&format!("{root}/out")), "0 2 1 3");
        return crate::tables::check_partitions(format!("{root}/tables"));
    }
    let root = format!("gs://{}", new_open_bucket());
    assert_eq!(with(&root, &[("GOOGLE_BEARER_TOKEN", "t0ken")]), None);
}

#[test]
fn errors_say_what_to_set_and_show_no_secret() {
    if let Some(root) = child_argument() {
        return numbers(1, &format!("{root}/a.txt")).run().unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let key = r#"{"private_key": "s3cret", "private_key_id": "1", "client_email": "a",
                  "disable_oauth": true}"#;
    std::fs::write(&file, key).unwrap();
    for (variable, expected) in [
        (("GOOGLE_BEARER_TOKEN", "s3cret"), "401"),
        (("GOOGLE_APPLICATION_CREDENTIALS", file.path().to_str().unwrap()), "401"),
        (("GOOGLE_APPLICATION_CREDENTIALS", key), "cannot read the file of GCS credentials"),
        (("GOOGLE_SKIP_SIGNATURE", "true"), "401"),
    ] {
        let error = with("gs://bucket", &[variable]).unwrap();
        assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
    }
}
