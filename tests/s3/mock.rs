//! Just enough of S3, on loopback, for text objects in one bucket. A test picks its mishaps.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::proxy::{read_request, response};

/// What becomes of a request in place of its usual answer.
pub enum Mishap {
    /// It is refused, with this status and code.
    Error(u16, &'static str),
    /// It is carried out, and the connection closes with no answer.
    LostReply,
    /// It is carried out, and the answer lacks its last byte.
    CutReply,
    /// It is never answered.
    Stall,
}

#[derive(Clone, Default)]
struct Object {
    /// The `x-amz-meta-` headers that its upload began with.
    metadata: String,
    parts: BTreeMap<u32, String>,
}

impl Object {
    fn text(&self) -> String {
        self.parts.values().map(String::as_str).collect()
    }
}

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Object>,
    uploads: BTreeMap<String, Object>,
    /// The first line of each request.
    requests: Vec<String>,
}

pub struct Mock {
    pub url: String,
    bucket: Arc<Mutex<Bucket>>,
}

impl Mock {
    /// `rule` is given each request's first line.
    pub fn start(rule: impl FnMut(&str) -> Option<Mishap> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (bucket, rule) = (Arc::new(Mutex::default()), Arc::new(Mutex::new(rule)));
        let served = Arc::clone(&bucket);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (bucket, rule) = (Arc::clone(&served), Arc::clone(&rule));
                std::thread::spawn(move || {
                    serve(&client, &bucket, |line| rule.lock().unwrap()(line))
                });
            }
        });
        Self { url, bucket }
    }

    /// Each object's key and text.
    pub fn objects(&self) -> BTreeMap<String, String> {
        let bucket = self.bucket.lock().unwrap();
        bucket.objects.iter().map(|(key, object)| (key.clone(), object.text())).collect()
    }

    /// How many requests had `part` in their first lines.
    pub fn count(&self, part: &str) -> usize {
        self.bucket.lock().unwrap().requests.iter().filter(|line| line.contains(part)).count()
    }
}

fn serve(
    mut client: &TcpStream,
    bucket: &Mutex<Bucket>,
    rule: impl Fn(&str) -> Option<Mishap>,
) -> io::Result<()> {
    let (head, body) = read_request(client)?;
    let Some(line) = head.lines().next() else { return Ok(()) };
    bucket.lock().unwrap().requests.push(line.to_owned());
    let answer = || bucket.lock().unwrap().answer(&head, String::from_utf8(body).unwrap());
    let reply = match rule(line) {
        None => answer(),
        Some(Mishap::Error(status, code)) => error(status, code),
        Some(Mishap::LostReply) => answer()[..0].to_owned(),
        Some(Mishap::CutReply) => {
            let mut reply = answer();
            reply.pop();
            reply
        }
        Some(Mishap::Stall) => return client.read_to_end(&mut Vec::new()).map(drop),
    };
    let (reply_head, _) = reply.split_once("\r\n\r\n").unwrap_or_default();
    let len = if line.starts_with("HEAD") { reply_head.len() + 4 } else { reply.len() };
    client.write_all(&reply.as_bytes()[..len.min(reply.len())])
}

fn error(status: u16, code: &str) -> String {
    response(status, "", &format!("<Error><Code>{code}</Code><Message>No</Message></Error>"))
}

fn success(body: &str) -> String {
    response(200, "etag: \"1\"\r\n", body)
}

fn decode(text: &str) -> String {
    text.replace("%2F", "/").replace("%3D", "=")
}

impl Bucket {
    fn answer(&mut self, head: &str, body: String) -> String {
        let [method, target, ..] = head.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{head}")
        };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let key = decode(path.strip_prefix("/bucket/").unwrap_or_default());
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let query: BTreeMap<_, _> = pairs.map(|(name, value)| (name, decode(value))).collect();
        let header = |name: &str| head.lines().find_map(|line| line.strip_prefix(name));
        if let Some(id) = query.get("uploadId") {
            let Some(mut upload) = self.uploads.remove(id) else {
                return error(404, "NoSuchUpload");
            };
            if method == "PUT" {
                upload.parts.insert(query["partNumber"].parse().unwrap(), body);
                self.uploads.insert(id.clone(), upload);
            } else if method == "POST" {
                self.objects.insert(key, upload);
            }
            return success("<Result><ETag>1</ETag></Result>");
        }
        let lines = head.split_inclusive('\n');
        let metadata = lines.filter(|line| line.starts_with("x-amz-meta-")).collect();
        match method {
            "POST" if query.contains_key("uploads") => {
                let id = fastrand::u64(..).to_string();
                self.uploads.insert(id.clone(), Object { metadata, ..Object::default() });
                success(&format!("<Result><UploadId>{id}</UploadId></Result>"))
            }
            "POST" => {
                let keys = body.split("<Key>").filter_map(|rest| rest.split_once("</Key>"));
                let delete = |(key, _): (&str, &str)| {
                    self.objects.remove(key);
                    format!("<Deleted><Key>{key}</Key></Deleted>")
                };
                success(&format!("<Result>{}</Result>", keys.map(delete).collect::<String>()))
            }
            "PUT" if header("if-none-match: ").is_some() && self.objects.contains_key(&key) => {
                error(412, "PreconditionFailed")
            }
            "PUT" => {
                let source = header("x-amz-copy-source: bucket/");
                let copy = source.map(|source| self.objects[&decode(source)].clone());
                let new = Object { metadata, parts: [(1, body)].into() };
                self.objects.insert(key, copy.unwrap_or(new));
                success("")
            }
            "GET" if key.is_empty() => {
                self.list(query.get("prefix").map_or("", |p| p), query.contains_key("delimiter"))
            }
            _ => self.get(&key, header("range: bytes=")),
        }
    }

    fn get(&self, key: &str, range: Option<&str>) -> String {
        let Some(object) = self.objects.get(key) else { return error(404, "NoSuchKey") };
        let (text, metadata) = (object.text(), &object.metadata);
        let headers =
            format!("{metadata}etag: \"1\"\r\nlast-modified: Thu, 01 Jan 2099 00:00:00 GMT\r\n");
        let Some((first, last)) = range.and_then(|range| range.split_once('-')) else {
            return response(200, &headers, &text);
        };
        let headers = format!("{headers}content-range: bytes {first}-{last}/{}\r\n", text.len());
        response(206, &headers, &text[first.parse().unwrap()..=last.parse().unwrap()])
    }

    fn list(&self, prefix: &str, stops_at_folders: bool) -> String {
        let entry = |(key, object): (&String, &Object)| {
            Some(match key.strip_prefix(prefix)?.split_once('/').filter(|_| stops_at_folders) {
                Some((folder, _)) => {
                    format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>")
                }
                None => format!(
                    "<Contents><Key>{key}</Key><Size>{}</Size><ETag>\"1\"</ETag>\
                     <LastModified>2099-01-01T00:00:00Z</LastModified></Contents>",
                    object.text().len()
                ),
            })
        };
        let entries: std::collections::BTreeSet<_> =
            self.objects.iter().filter_map(entry).collect();
        success(&format!("<Result>{}</Result>", String::from_iter(entries)))
    }
}
