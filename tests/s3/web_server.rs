//! A web server on loopback, which is as helpful as a test says.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

/// What shows that a file has changed.
#[derive(Clone, Copy, Debug, Default)]
pub enum Validator {
    #[default]
    StrongTag,
    WeakTag,
    OldTime,
    RecentTime,
    None,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    pub validator: Validator,
    pub ignores_ranges: bool,
    /// It then sends each body in chunks.
    pub hides_length: bool,
}

#[derive(Default)]
pub struct State {
    pub manner: Manner,
    /// By path, or by path and query.
    files: BTreeMap<String, Vec<u8>>,
    version: u32,
    /// The head of each request.
    pub requests: Vec<String>,
    /// Whole answers that the next requests get.
    pub script: Vec<String>,
}

pub struct WebServer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl WebServer {
    pub fn start(manner: Manner) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { manner, ..State::default() }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                std::thread::spawn(move || serve(&client, &state));
            }
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the file's address. With `/moved` before `target`, a request is redirected to it.
    pub fn put(&self, target: &str, contents: impl Into<Vec<u8>>) -> String {
        let mut state = self.state();
        state.files.insert(target.to_owned(), contents.into());
        state.version += 1;
        format!("{}{target}", self.url)
    }
}

fn serve(mut client: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let answer = state.lock().unwrap().answer(&head);
    client.write_all(&answer)
}

impl State {
    fn answer(&mut self, head: &str) -> Vec<u8> {
        self.requests.push(head.to_owned());
        if !self.script.is_empty() {
            return self.script.remove(0).into();
        }
        let Some((target, _)) = head.strip_prefix("GET ").and_then(|rest| rest.split_once(' '))
        else {
            return self.response(405, "", b"");
        };
        if let Some(target) = target.strip_prefix("/moved") {
            return self.response(302, &format!("location: {target}\r\n"), b"");
        }
        let Some(file) = self.files.get(target) else {
            return self.response(404, "", head.as_bytes());
        };
        let (version, len) = (self.version, file.len());
        let times = |modified: &str| {
            format!("date: Thu, 02 Jan 2025 00:00:00 GMT\r\nlast-modified: {modified} GMT\r\n")
        };
        let validator = match self.manner.validator {
            Validator::StrongTag => format!("etag: \"{version}\"\r\n"),
            Validator::WeakTag => "etag: W/\"same\"\r\n".to_owned(),
            Validator::OldTime => times(&format!("Wed, 01 Jan 2025 00:00:{version:02}")),
            Validator::RecentTime => times("Thu, 02 Jan 2025 00:00:00"),
            Validator::None => String::new(),
        };
        let range =
            head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let Some((first, last)) = range.filter(|_| !self.manner.ignores_ranges) else {
            return self.response(200, &validator, file);
        };
        let [first, last] = [first, last].map(|number| number.parse::<usize>().unwrap());
        if first >= len {
            return self.response(416, "", b"");
        }
        let last = last.min(len - 1);
        let total = if self.manner.hides_length { "*".to_owned() } else { len.to_string() };
        let headers = format!("{validator}content-range: bytes {first}-{last}/{total}\r\n");
        self.response(206, &headers, &file[first..=last])
    }

    fn response(&self, status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
        let (head, len) =
            (format!("HTTP/1.1 {status} -\r\nconnection: close\r\n{headers}"), body.len());
        if self.manner.hides_length && len > 0 {
            let head = format!("{head}transfer-encoding: chunked\r\n\r\n{len:x}\r\n");
            return [head.as_bytes(), body, b"\r\n0\r\n\r\n"].concat();
        }
        [format!("{head}content-length: {len}\r\n\r\n").as_bytes(), body].concat()
    }
}
