//! The tables that the recipes read.

use fastrand::Rng;
use serde::Serialize;
use tempfile::TempDir;

/// Times are multiples of 20 on both sides of zero, so many tie, or fall on the edge of a window.
fn time(random: &mut Rng) -> i64 {
    random.i64(-150..150) * 20
}

fn write(folder: &TempDir, name: &str, header: &str, rows: impl Iterator<Item: Serialize>) {
    let path = folder.path().join(name);
    let mut file = csv::WriterBuilder::new().has_headers(false).from_path(path).unwrap();
    file.write_record(header.split(',')).unwrap();
    rows.for_each(|row| file.serialize(row).unwrap());
    file.flush().unwrap();
}

/// Shop 0 has no rates or offers, shop 5 has no amounts, and shop 6 has no sales.
pub fn seeded() -> TempDir {
    let (folder, random) = (TempDir::new().unwrap(), &mut Rng::with_seed(22));
    let sales = (0..900).map(|id| {
        let (city, shop) = (["Oslo", "Lima", "Pune"][random.usize(..3)], random.u32(..6));
        let coupon = random.bool().then(|| random.u32(..8));
        let cents = (shop != 5 && random.u8(..5) > 0).then(|| random.i64(-5..60));
        (id, city, shop, time(random), coupon, cents)
    });
    write(&folder, "sales.csv", "id,city,shop,time,coupon,cents", sales);

    // SQL leaves open which of two rates at one time wins, so those are equal.
    let rates = (0..120).map(|_| (random.i64(1..7), time(random)));
    let rates = rates.map(|(shop, time)| (shop, time, shop * 10_000 + time));
    write(&folder, "rates.csv", "shop,time,rate", rates);

    let offers = (0..60).map(|offer| {
        let start = time(random);
        (random.u32(1..7), offer, start, start + [0, 20, 600, 1500][random.usize(..4)])
    });
    write(&folder, "offers.csv", "shop,offer,start,stop", offers);

    let codes = [None, Some(1), Some(1), Some(2), None, Some(5), Some(9)];
    write(&folder, "coupons.csv", "code,discount", codes.into_iter().zip(10..));
    folder
}
