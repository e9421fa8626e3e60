//! Workers on Azure, on a web server, and on S3 with their driver's profile.

use std::fs;

use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

use crate::support::*;
use crate::web_server::{Manner, Validator, WebServer};

crate::tests![
    workers_read_the_web_and_write_and_read_azure,
    workers_refuse_a_download_that_differs_from_the_drivers,
    workers_get_the_keys_of_the_drivers_profile,
];

#[derive(Deserialize, Serialize)]
struct Number {
    rest: u64,
    n: u64,
}

pipeline! {
    pub fn copy(from: &str, to: &str) {
        read_lines(from).write_lines(to);
    }

    fn load(urls: Vec<String>, root: &str) {
        let numbers = read_lines(urls).try_map(|line| line.parse::<u64>());
        numbers.write_lines(format!("{root}/all.txt"));
        let rows = numbers.map(|n| Number { rest: n % 3, n });
        rows.write_parquet(format!("{root}/table/")).partition_by_columns(["rest"]).append();
    }

    fn sum_of_rest_1(root: &str) -> u64 {
        read_parquet::<Number>(format!("{root}/table")).filter(|it| it.rest == 1).map(|it| it.n).sum()
    }
}

fn text(numbers: std::ops::Range<u64>) -> String {
    numbers.map(|n| format!("{n}\n")).collect()
}

fn without_ranges() -> WebServer {
    WebServer::start(Manner {
        validator: Validator::None,
        ignores_ranges: true,
        hides_length: true,
    })
}

fn workers_read_the_web_and_write_and_read_azure() {
    assert!(variable("AZURE_STORAGE_ENDPOINT").starts_with("http://127.0.0.1:"));
    let root = format!("abfss://flume@flume.dfs.core.windows.net/cluster-{}", fastrand::u64(..));
    let urls = vec![
        WebServer::start(Manner::default()).put("/a.txt?sig=s3cret", text(0..30_000)),
        without_ranges().put("/b.txt?sig=s3cret", text(30_000..60_000)),
    ];
    let options = spark().split_size("50KB");
    let report = load(urls.clone(), &root).run_with(&options).unwrap().report;
    assert!(!report.to_json().contains("s3cret"));
    assert_eq!(lines_under(format!("{root}/all.txt").as_ref()).len(), 60_000);
    load(urls, &root).run_with(&local()).unwrap();
    let sum = sum_of_rest_1(&root).run_with(&options).unwrap().value;
    assert_eq!(sum, 2 * (1..60_000).step_by(3).sum::<u64>());
}

fn workers_refuse_a_download_that_differs_from_the_drivers() {
    let (server, folder) = (without_ranges(), tempfile::tempdir().unwrap());
    let url = server.put("/a.txt?sig=s3cret", "new\n");
    server.state().script = vec!["HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nold\n".into()];
    let output = format!("{}/out.txt", folder.path().display());
    let error = copy(&url, &output).run_with(&spark()).unwrap_err().to_string();
    assert!(error.contains("was replaced") && !error.contains("s3cret"), "{error}");
}

fn workers_get_the_keys_of_the_drivers_profile() {
    let (folder, output) = (tempfile::tempdir().unwrap(), format!("{}/", new_s3_folder()));
    let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];
    let keys = names.map(|name| format!("{} = {}\n", name.to_lowercase(), variable(name)));
    let file = folder.path().join("credentials");
    fs::write(&file, format!("[job]\n{}", keys.concat())).unwrap();
    let mut driver = this_program(&["--copy", &write_pairs(folder.path(), 10), &output]);
    // Only the driver has the file, as its standard input.
    driver.env("AWS_SHARED_CREDENTIALS_FILE", "/dev/stdin").stdin(fs::File::open(file).unwrap());
    driver.env("AWS_PROFILE", "job").env_remove(names[0]).env_remove(names[1]);
    assert!(driver.status().unwrap().success());
    assert_eq!(lines_under(output.as_ref()).len(), 11);
}
