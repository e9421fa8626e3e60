//! A relay on loopback in front of the test server, which can answer requests in its place.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// Given a request's first line and headers, gives a response, or `None` to pass the request on.
pub trait Rule: FnMut(&str) -> Option<String> + Send + 'static {}

impl<F: FnMut(&str) -> Option<String> + Send + 'static> Rule for F {}

/// Each of `headers` ends in a line break.
pub fn response(status: u16, headers: &str, body: &str) -> String {
    let len = body.len();
    format!(
        "HTTP/1.1 {status} -\r\n{headers}connection: close\r\ncontent-length: {len}\r\n\r\n{body}"
    )
}

/// Gives the relay's URL.
pub fn start(rule: impl Rule) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, server) = (format!("http://{}", listener.local_addr().unwrap()), crate::server());
    let rule = Arc::new(Mutex::new(rule));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, rule) = (server.clone(), Arc::clone(&rule));
            std::thread::spawn(move || relay(&client, &server, &rule));
        }
    });
    url
}

/// Starts a relay to `server` whose `rule` gives the answer, if any, to the head of each request. It
/// may pass the request on, with any head, and gets the server's answer. Each character is one byte.
pub fn intercept(
    server: String,
    rule: impl Fn(&str, &dyn Fn(&str) -> String) -> String + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(move |mut client: TcpStream| {
        let (head, body) = read_request(&client)?;
        let pass_on = |head: &str| {
            let mut answer = Vec::new();
            forward(&server, head, &body, &mut answer).unwrap();
            answer.into_iter().map(char::from).collect()
        };
        if head.is_empty() {
            Ok(())
        } else {
            client.write_all(&rule(&head, &pass_on).chars().map(|c| c as u8).collect::<Vec<_>>())
        }
    });
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            std::thread::spawn(move || answer(client));
        }
    });
    url
}

/// Gives the next request's first line and headers, and its body.
pub fn read_request(client: &TcpStream) -> io::Result<(String, Vec<u8>)> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).map(|()| (head, body))
}

/// Relays one request.
fn relay(mut client: &TcpStream, server: &str, rule: &Mutex<impl Rule>) -> io::Result<()> {
    let (head, body) = read_request(client)?;
    if head.is_empty() {
        return Ok(());
    }
    if let Some(response) = rule.lock().unwrap()(&head) {
        return client.write_all(response.as_bytes());
    }
    forward(server, &head, &body, &mut client)
}

fn forward(server: &str, head: &str, body: &[u8], answer: &mut impl Write) -> io::Result<()> {
    let mut server = TcpStream::connect(server)?;
    server.write_all(
        &[head.trim_end().as_bytes(), b"\r\nconnection: close\r\n\r\n", body].concat(),
    )?;
    io::copy(&mut server, answer).map(drop)
}
