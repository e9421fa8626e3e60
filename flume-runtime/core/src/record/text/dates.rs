//! Dates and times: the user's formats, then the spellings that can mean only one thing.

use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};

use super::TextOptions;

/// `%B` and `%A` also take short names, and a space takes any number of spaces.
const DATES: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d %B, %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H%M%S"];

/// What some text says, which may be more or less than a field wants.
#[derive(Clone, Copy)]
struct Moment {
    date: Option<NaiveDate>,
    time: Option<NaiveTime>,
    offset: Option<FixedOffset>,
}

impl TextOptions {
    /// Says what is wrong with `format`, if anything.
    pub fn check_date_format(format: &str) -> Result<(), String> {
        let items: Vec<_> = StrftimeItems::new(format).collect();
        let has_field = items.iter().any(|item| matches!(item, Item::Numeric(..) | Item::Fixed(_)));
        if has_field && !items.contains(&Item::Error) {
            return Ok(());
        }
        Err(format!(
            "`.date_format({format:?})` is not a `strftime` pattern, such as \"%d/%m/%Y\" or \
             \"%m/%d/%Y %H:%M\""
        ))
    }

    #[inline]
    pub(super) fn date(&self, text: &str) -> Result<NaiveDate, String> {
        if let Some(date) = plain_date(text.as_bytes()).filter(|_| self.date_formats.is_empty()) {
            return Ok(date);
        }
        let moment = self.date_time(text)?;
        if moment.time() != NaiveTime::MIN {
            return Err("it has a time of day; read it as a `NaiveDateTime`".to_owned());
        }
        Ok(moment.date())
    }

    pub(super) fn time(&self, text: &str) -> Result<NaiveTime, String> {
        match self.moment(text) {
            Some(Moment { date: None, time: Some(time), offset: None }) => Ok(time),
            _ => Err("it is not a time of day such as 14:30:00; for another spelling add \
                      `.date_format(..)`, as in \"%H.%M\""
                .to_owned()),
        }
    }

    pub(super) fn date_time(&self, text: &str) -> Result<NaiveDateTime, String> {
        match self.dated(text)? {
            (_, Some(offset)) if offset.local_minus_utc() != 0 => {
                Err("it has a time zone; read it as a `DateTime<Utc>`".to_owned())
            }
            (moment, _) => Ok(moment),
        }
    }

    pub(super) fn instant(&self, text: &str) -> Result<DateTime<FixedOffset>, String> {
        let (moment, offset) = self.dated(text)?;
        let offset = offset.ok_or("it has no time zone; read it as a `NaiveDateTime`")?;
        moment.and_local_timezone(offset).single().ok_or_else(|| "it is out of range".to_owned())
    }

    pub(super) fn has_format_for(&self, text: &str) -> bool {
        self.date_formats.iter().any(|format| in_format(text.trim(), format).is_some())
    }

    /// A date alone is its midnight.
    fn dated(&self, text: &str) -> Result<(NaiveDateTime, Option<FixedOffset>), String> {
        if let Some(Moment { date: Some(date), time, offset }) = self.moment(text) {
            return Ok((date.and_time(time.unwrap_or(NaiveTime::MIN)), offset));
        }
        Err(match self.date_formats.as_slice() {
            [] => "it is not a date that can be read in only one way; give its spelling, as in \
                   `.date_format(\"%d/%m/%Y\")` or `.date_format(\"%m/%d/%Y %H:%M\")`"
                .to_owned(),
            formats
                if formats.iter().any(|it| {
                    ignoring_zone_name(text.trim(), it).is_some()
                        && in_format(text.trim(), it).is_none()
                }) =>
            {
                "`%Z` takes only UTC, since another zone's offset needs a database of zones; read \
                 it as text, and parse it with the `chrono-tz` or `jiff` crate"
                    .to_owned()
            }
            formats => format!("it is not a date in any `.date_format(..)` given: {formats:?}"),
        })
    }

    fn moment(&self, text: &str) -> Option<Moment> {
        let text = text.trim();
        let given = self.date_formats.iter().find_map(|format| in_format(text, format));
        given.or_else(|| plain_moment(text)).or_else(|| usual_moment(text))
    }
}

/// What `format` makes of the start of `text`, and the rest.
fn parse_start<'a>(text: &'a str, format: &str) -> Option<(Parsed, &'a str)> {
    let mut parsed = Parsed::new();
    let rest = parse_and_remainder(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    Some((parsed, rest))
}

/// `%Y` would take the `05` of `05-03-24` for the year 5.
fn date_in(parsed: &Parsed, text: &str) -> Option<NaiveDate> {
    let is_spelled_out = |year: u32| year >= 1000 || text.contains(&format!("{year:04}"));
    parsed.to_naive_date().ok().filter(|date| is_spelled_out(date.year().unsigned_abs()))
}

fn in_format(text: &str, format: &str) -> Option<Moment> {
    let moment = ignoring_zone_name(text, format)?;
    if moment.offset.is_some() || !format.contains("%Z") {
        return Some(moment);
    }
    let is_named = |name| ignoring_zone_name(text, &format.replace("%Z", name)).is_some();
    let utc = Moment { offset: FixedOffset::east_opt(0), ..moment };
    ["UTC", "Etc/UTC", "GMT", "Z"].into_iter().any(is_named).then_some(utc)
}

/// chrono skips whatever `%Z` matches.
fn ignoring_zone_name(text: &str, format: &str) -> Option<Moment> {
    let (mut parsed, _) = parse_start(text, format).filter(|(_, rest)| rest.is_empty())?;
    let offset = parsed.to_fixed_offset().ok();
    if parsed.timestamp().is_some() {
        let offset = offset.or(FixedOffset::east_opt(0))?;
        let moment = parsed.to_naive_datetime_with_offset(offset.local_minus_utc()).ok()?;
        return Some(Moment {
            date: Some(moment.date()),
            time: Some(moment.time()),
            offset: Some(offset),
        });
    }
    // A month stands for its first day, and an hour for its first minute. Neither overwrites.
    let has_date = parsed.month().or(parsed.day()).or(parsed.ordinal()).is_some();
    if parsed.month().is_some() && parsed.ordinal().is_none() {
        let _ = parsed.set_day(1);
    }
    let has_time = parsed.hour_mod_12().is_some();
    let _ = parsed.set_minute(0);
    let date = date_in(&parsed, text);
    let time = if has_time { Some(parsed.to_naive_time().ok()?) } else { None };
    (date.is_some() || !has_date && has_time).then_some(Moment { date, time, offset })
}

fn usual_moment(text: &str) -> Option<Moment> {
    let with_date = |format: &&str| {
        let (parsed, rest) = parse_start(text, format)?;
        // `2024111` may be in January or in November.
        let is_short = *format == "%Y%m%d" && text.len() - rest.len() != 8;
        let date = date_in(&parsed, &text[..text.len() - rest.len()]).filter(|_| !is_short)?;
        if rest.is_empty() {
            return Some(Moment { date: Some(date), time: None, offset: None });
        }
        let time = rest.strip_prefix(['T', 't', ' ', ',', ':'])?.trim_start();
        Some(Moment { date: Some(date), ..usual_time(time)? })
    };
    DATES.iter().find_map(with_date).or_else(|| usual_time(text))
}

fn usual_time(text: &str) -> Option<Moment> {
    TIMES.iter().find_map(|format| {
        let (parsed, rest) = parse_start(text, format)?;
        let is_short = *format == "%H%M%S" && text.len() - rest.len() != 6;
        let time = parsed.to_naive_time().ok().filter(|_| !is_short)?;
        Some(Moment { date: None, time: Some(time), offset: zone(rest)? })
    })
}

/// The offset that all of `text` spells. Empty text has none.
fn zone(text: &str) -> Option<Option<FixedOffset>> {
    match text.trim_start() {
        "" => Some(None),
        "Z" | "+00:00" | "+00" | "UTC" | "utc" | "GMT" => Some(FixedOffset::east_opt(0)),
        text => {
            let (parsed, _) = parse_start(text, "%#z").filter(|(_, rest)| rest.is_empty())?;
            parsed.to_fixed_offset().ok().map(Some)
        }
    }
}

#[inline]
fn number(digits: &[u8]) -> Option<u32> {
    let add =
        |value, digit: &u8| digit.is_ascii_digit().then(|| value * 10 + u32::from(digit - b'0'));
    digits.iter().try_fold(0, add)
}

/// `2024-03-05`. Nearly every date is spelled so, and a pattern takes ten times as long to read it.
#[inline]
pub(super) fn plain_date(text: &[u8]) -> Option<NaiveDate> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    NaiveDate::from_ymd_opt(number(&text[..4])? as i32, number(&text[5..7])?, number(&text[8..])?)
}

/// `2024-03-05 14:30:00`, with any fraction and zone.
fn plain_moment(text: &str) -> Option<Moment> {
    let (date, time) = text.as_bytes().first_chunk::<19>()?.split_at(10);
    let [b'T' | b' ', _, _, b':', _, _, b':', _, _] = time else { return None };
    let [hour, minute, second] = [1, 4, 7].map(|at| number(&time[at..at + 2]));
    let (mut rest, mut nanos) = (text.get(19..)?, 0);
    if let Some(fraction) = rest.strip_prefix('.') {
        let digits = fraction.bytes().take(9).take_while(u8::is_ascii_digit).count();
        nanos = number(&fraction.as_bytes()[..digits]).filter(|_| digits > 0)?;
        (nanos, rest) = (nanos * 10_u32.pow(9 - digits as u32), &fraction[digits..]);
    }
    let time = NaiveTime::from_hms_nano_opt(hour?, minute?, second?, nanos)?;
    Some(Moment { date: Some(plain_date(date)?), time: Some(time), offset: zone(rest)? })
}
