//! The time that `.as_of(..)` is given.

use std::time::SystemTime;

use flume_core::record::chrono::{DateTime, TimeZone, Utc};

/// What `.as_of(..)` takes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an instant",
    note = "give a `DateTime`, a `SystemTime`, or text such as \"2024-05-01T12:00:00Z\""
)]
pub trait Instant {
    /// Milliseconds since 1970 began.
    fn millis(&self) -> Result<i64, String>;
}

impl<Zone: TimeZone> Instant for DateTime<Zone> {
    fn millis(&self) -> Result<i64, String> {
        Ok(self.timestamp_millis())
    }
}

impl Instant for SystemTime {
    fn millis(&self) -> Result<i64, String> {
        DateTime::<Utc>::from(*self).millis()
    }
}

impl Instant for str {
    fn millis(&self) -> Result<i64, String> {
        let advice = "needs a time with its zone, such as \"2024-05-01T12:00:00Z\"";
        self.parse::<DateTime<Utc>>().map_err(|_| format!("`.as_of({self:?})` {advice}"))?.millis()
    }
}

impl Instant for String {
    fn millis(&self) -> Result<i64, String> {
        self.as_str().millis()
    }
}

impl<T: Instant + ?Sized> Instant for &T {
    fn millis(&self) -> Result<i64, String> {
        (**self).millis()
    }
}
