//! Credentials, regions and endpoints from the files in `~/.aws`.

use std::fs;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::{child_argument, in_child, new_root, numbers, proxy, read, server};

fn keys() -> [String; 2] {
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| std::env::var(name).unwrap())
}

fn home_with(files: &[(&str, &str)]) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir_all(home.path().join(".aws/sso/cache")).unwrap();
    for (name, text) in files {
        fs::write(home.path().join(".aws").join(name), text).unwrap();
    }
    home
}

/// Runs the child with no keys in its variables, and gives its error.
fn at_home(home: &TempDir, variables: &[(&str, &str)]) -> Option<String> {
    let unset = [
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
    ];
    let home = [("HOME", home.path().to_str().unwrap())];
    in_child(&new_root(), &[&unset.map(|name| (name, ""))[..], &home, variables].concat())
}

fn write_and_read(root: &str) {
    numbers(2, &format!("{root}/a.txt")).run().unwrap();
    assert_eq!(read(root), "0 1");
}

#[test]
fn a_profile_gives_what_the_variables_do_not() {
    if let Some(root) = child_argument() {
        return write_and_read(&root);
    }
    let [id, secret] = keys();
    let relay = proxy::start(|head: &str| {
        let is_regional = head.contains("/eu-north-1/");
        is_regional.then(|| proxy::response(403, "", "reached the relay"))
    });
    let credentials = format!(
        "[default]\naws_access_key_id = {id}\naws_secret_access_key = {secret}\n\
         [wrong]\naws_access_key_id = {id}\naws_secret_access_key = s3cret\n"
    );
    // The endpoint in the variables is what keeps each child on loopback, so the profile gives it a
    // region here, and an endpoint in a unit test.
    let config = "[profile wrong]\nregion = eu-north-1\n";
    let home = home_with(&[("credentials", &credentials), ("config", config)]);
    assert_eq!(at_home(&home, &[]), None);

    let wrong = ("AWS_PROFILE", "wrong");
    let error = at_home(&home, &[wrong]).unwrap();
    assert!(error.contains("SignatureDoesNotMatch") && !error.contains("s3cret"), "{error}");
    let own_keys = [wrong, ("AWS_ACCESS_KEY_ID", &id), ("AWS_SECRET_ACCESS_KEY", &secret)];
    assert_eq!(at_home(&home, &own_keys), None);
    let error = at_home(&home, &[wrong, ("AWS_REGION", ""), ("AWS_ENDPOINT", &relay)]).unwrap();
    assert!(error.contains("reached the relay"), "{error}");
    let error = at_home(&home, &[("AWS_PROFILE", "typo")]).unwrap();
    assert!(error.contains("`typo` is missing"), "{error}");
}

#[test]
fn a_profile_that_gives_no_keys_says_why() {
    if let Some(root) = child_argument() {
        return write_and_read(&root);
    }
    let config = "[profile process]\ncredential_process = sh -c \"echo log in first >&2; exit 1\"\n\
                  [profile region]\nregion = eu-north-1\n";
    let home = home_with(&[("config", config)]);
    for (profile, expected) in [("process", "log in first"), ("region", "no S3 credentials")] {
        let error = at_home(&home, &[("AWS_PROFILE", profile)]).unwrap();
        assert!(error.contains(expected), "{error}");
    }
}

/// The first keys are wrong, so the second write succeeds only with new ones.
#[test]
fn keys_are_renewed_before_they_expire() {
    if let Some(root) = child_argument() {
        crate::folder::assert_fails(
            numbers(1, &format!("{root}/a.txt")).run(),
            "SignatureDoesNotMatch",
        );
        std::thread::sleep(Duration::from_secs(5));
        return write_and_read(&root);
    }
    let [id, secret] = keys();
    let script = format!(
        r#"echo >> ~/calls
        if [ $(wc -l < ~/calls) = 1 ]; then secret=wrong life=9; else secret={secret} life=3600; fi
        echo '{{"Version": 1, "AccessKeyId": "{id}", "SecretAccessKey": "'$secret'",
               "Expiration": "'$(date -u -d "$life seconds" +%FT%TZ)'"}}'"#
    );
    let config = "[default]\ncredential_process = sh -c \". ~/.aws/script\"\n";
    let home = home_with(&[("config", config), ("script", &script)]);
    assert_eq!(at_home(&home, &[]), None);
    assert_eq!(fs::read_to_string(home.path().join("calls")).unwrap(), "\n\n");
}

#[test]
fn a_single_sign_on_is_exchanged_for_keys() {
    if let Some(root) = child_argument() {
        return write_and_read(&root);
    }
    let [id, secret] = keys();
    let expiration = (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600) * 1000;
    let portal = proxy::intercept(server(), move |head, _| {
        let keys = format!(
            r#"{{"roleCredentials": {{"accessKeyId": "{id}", "secretAccessKey": "{secret}",
                "sessionToken": "", "expiration": {expiration}}}}}"#
        );
        proxy::response(if head.contains("signed-on") { 200 } else { 401 }, "", &keys)
    });
    let config = "[default]\nsso_start_url = start\nsso_region = us-east-1\n\
                  sso_account_id = 1\nsso_role_name = reader\n";
    // The cache is named by the SHA-1 of the start URL.
    let cache = "sso/cache/2b020927d3c6eb407223a1baa3d6ce3597a3f88d.json";
    let login = r#"{"accessToken": "signed-on", "expiresAt": "2099-01-01T00:00:00Z"}"#;
    let home = home_with(&[("config", config), (cache, login)]);
    assert_eq!(at_home(&home, &[("AWS_SSO_ENDPOINT", &portal)]), None);
}
