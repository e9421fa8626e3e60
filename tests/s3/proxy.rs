//! A relay on loopback in front of the test server, which can refuse requests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{LazyLock, Mutex};

/// Given a request's first line, gives the status to refuse it with.
type Rule = Box<dyn FnMut(&str) -> Option<u16> + Send>;

pub static RULE: Mutex<Option<Rule>> = Mutex::new(None);

/// The relay's URL.
pub static ENDPOINT: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, server) = (format!("http://{}", listener.local_addr().unwrap()), crate::server());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = server.clone();
            std::thread::spawn(move || relay(&client, &server));
        }
    });
    url
});

/// Relays one request.
fn relay(mut client: &TcpStream, server: &str) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let Some(request) = head.lines().next() else { return Ok(()) };
    if let Some(status) = RULE.lock().unwrap().as_mut().and_then(|rule| rule(request)) {
        return write!(
            client,
            "HTTP/1.1 {status} No\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
        );
    }
    let mut server = TcpStream::connect(server)?;
    server.write_all(
        &[head.trim_end().as_bytes(), b"\r\nconnection: close\r\n\r\n", &body].concat(),
    )?;
    io::copy(&mut server, &mut client).map(drop)
}
