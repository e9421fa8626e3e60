//! The plain log that `FLUME_LOG` asks for.

use std::fmt::Display;
use std::io::Write;
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    #[default]
    Off,
    Error,
    Info,
}

/// Writes one job's lines to stderr.
#[derive(Clone, Default)]
pub struct Log {
    pub level: LogLevel,
    pub job: String,
}

impl Log {
    pub fn info(&self, message: impl Display) {
        self.write(LogLevel::Info, "INFO", &message);
    }

    pub fn error(&self, message: impl Display) {
        self.write(LogLevel::Error, "ERROR", &message);
    }

    fn write(&self, level: LogLevel, label: &str, message: &dyn Display) {
        if level <= self.level {
            let now = DateTime::<Utc>::from(SystemTime::now());
            let now = now.to_rfc3339_opts(SecondsFormat::Millis, true);
            let line = on_one_line(&format!("{now} {label} {}: {message}", self.job)) + "\n";
            // One write keeps the lines of several jobs apart, and a closed stderr fails no job.
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}

/// Escapes whatever could end a line or steer a terminal, as Rust would in a literal.
#[must_use]
pub fn on_one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}') {
            line.extend(letter.escape_default());
        } else {
            line.push(letter);
        }
    }
    line
}
