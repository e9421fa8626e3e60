//! The same rows in every encoding and page layout, read whole, in shares, and with filters.

use flume_runtime::__private::Choice;
use flume_runtime::{Options, Report, pipeline};
use parquet::basic::{Compression, Encoding};
use parquet::data_type::Int32Type;
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder, WriterVersion};
use rust_decimal::Decimal;
use serde::Deserialize;

use crate::folder::Folder;
use crate::foreign::{self, properties};

const GROUPS: usize = 3;
const GROUP_ROWS: usize = 5000;

const FIELDS: &str = "required int64 id; optional int32 large (UINT_32); optional boolean flag; optional double ratio;
    optional binary name (STRING); optional fixed_len_byte_array(5) price (DECIMAL(11,2));
    optional group sizes (LIST) { repeated group list { optional int32 element; } }";

#[derive(Clone, Debug, Deserialize, serde::Serialize)]
struct Item {
    sizes: Option<Vec<Option<i32>>>,
    name: Option<String>,
    id: i64,
    large: Option<u32>,
    flag: Option<bool>,
    ratio: Option<f64>,
    price: Option<Decimal>,
}

/// Nulls come in runs in some stretches and scattered in others, and names soon stop repeating.
fn item(id: usize) -> Item {
    let random = &mut fastrand::Rng::with_seed(id as u64);
    let mut is_there =
        || [true, fastrand::Rng::with_seed(random.u64(..)).bool(), false, true][id / 1100 % 4];
    let there = [(); 6].map(|()| is_there());
    let name = if id % GROUP_ROWS < 2000 { random.usize(..20) } else { id };
    let sizes = (0..random.u8(..4)).map(|_| random.bool().then(|| random.i32(..))).collect();
    Item {
        id: id as i64,
        large: there[0].then(|| random.u32(..)),
        flag: there[1].then(|| random.bool()),
        ratio: there[2].then(|| [f64::NAN, -0.0, 0.5, id as f64][random.usize(..4)]),
        name: there[3].then(|| format!("é{name:05}")),
        price: there[4].then(|| Decimal::new(random.i64(-999..999), 2)),
        sizes: there[5].then_some(sizes),
    }
}

fn write(path: &str, properties: WriterPropertiesBuilder) {
    foreign::write(path, FIELDS, properties, GROUPS, |group, index| {
        let items: Vec<_> = (index * GROUP_ROWS..(index + 1) * GROUP_ROWS).map(item).collect();
        group.int64s(items.iter().map(|item| Some(item.id)));
        group.int32s(items.iter().map(|item| item.large.map(u32::cast_signed)));
        group.bools(items.iter().map(|item| item.flag));
        group.doubles(items.iter().map(|item| item.ratio));
        group.strings(items.iter().map(|item| item.name.clone().map(Into::into)));
        group.fixed(
            items
                .iter()
                .map(|item| item.price.map(|price| price.mantissa().to_be_bytes()[11..].into())),
        );
        let levels = items.iter().flat_map(|item| match &item.sizes {
            None => vec![(0, 0)],
            Some(sizes) if sizes.is_empty() => vec![(1, 0)],
            Some(sizes) => sizes
                .iter()
                .zip(0..)
                .map(|(size, at)| (2 + i16::from(size.is_some()), at.min(1)))
                .collect(),
        });
        let (defs, reps): (Vec<_>, Vec<_>) = levels.unzip();
        group.nested::<Int32Type>(
            items.iter().flat_map(|item| item.sizes.iter().flatten().flatten().copied()),
            &defs,
            Some(&reps),
        );
    });
}

fn small_pages() -> WriterPropertiesBuilder {
    properties()
        .set_write_batch_size(97)
        .set_data_page_row_count_limit(300)
        .set_dictionary_page_size_limit(2000)
}

fn layouts() -> [WriterPropertiesBuilder; 5] {
    let second = || small_pages().set_writer_version(WriterVersion::PARQUET_2_0);
    let encodings = [
        ("id", Encoding::BYTE_STREAM_SPLIT),
        ("ratio", Encoding::BYTE_STREAM_SPLIT),
        ("price", Encoding::BYTE_STREAM_SPLIT),
        ("name", Encoding::DELTA_LENGTH_BYTE_ARRAY),
    ];
    let rare =
        encodings.into_iter().fold(second().set_dictionary_enabled(false), |all, (name, own)| {
            all.set_column_encoding(name.into(), own)
        });
    [
        properties().set_compression(Compression::SNAPPY),
        small_pages(),
        small_pages()
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true),
        second().set_compression(Compression::ZSTD(Default::default())),
        rare.set_statistics_enabled(EnabledStatistics::Chunk).set_offset_index_disabled(true),
    ]
}

/// NaN is not equal to itself, and the two zeros are.
fn shown(items: impl IntoIterator<Item = Item>) -> Vec<String> {
    items.into_iter().map(|item| format!("{item:?}")).collect()
}

#[test]
fn every_layout_reads_alike_however_its_row_groups_are_shared() {
    let folder = Folder::new();
    let (path, expected) = (folder.path("a.parquet"), shown((0..GROUPS * GROUP_ROWS).map(item)));
    for (index, layout) in layouts().into_iter().enumerate() {
        write(&path, layout);
        for options in [Options::new(), Options::new().threads(3).split_size(7000)] {
            let read =
                pipeline! { read_parquet::<Item>(&path).collect() }.run_with(&options).unwrap();
            assert!(shown(read.value) == expected, "layout {index}");
        }
    }
}

#[test]
fn a_filter_gives_the_same_rows_in_every_layout() {
    let folder = Folder::new();
    let (path, items) =
        (folder.path("a.parquet"), (0..GROUPS * GROUP_ROWS).map(item).collect::<Vec<_>>());
    let options = [Options::new(), Options::new().threads(3).split_size(20_000)];
    for (index, layout) in layouts().into_iter().enumerate() {
        write(&path, layout);
        macro_rules! check {
            ($($item:ident => $test:expr;)*) => {$(
                let expected = shown(items.iter().filter(|$item| $test).cloned());
                let job = pipeline! { read_parquet::<Item>(&path).filter(|$item| $test).collect() };
                let read = job.run_with(&options[(index + stringify!($test).len()) % 2]).unwrap();
                assert!(!expected.is_empty() && shown(read.value) == expected, "layout {index}: {}", stringify!($test));
                assert!(read.report.operators[0].skipped.rows > 0, "layout {index}: {}", stringify!($test));
            )*};
        }
        let (least, cheap) = (3_000_000_000_u32, Some(Decimal::new(-950, 2)));
        check! {
            item => item.id >= 4990 && item.id < 5400 || item.id == 9000 || item.id > 14_990;
            item => item.large > Some(least) && item.flag == Some(true);
            item => item.name.is_none() && item.id > 8000;
            item => item.ratio != Some(0.5) && item.id < 1500;
            item => item.ratio == Some(0.0) || item.price < cheap;
            item => item.name.as_deref() == Some("é00007") || item.name.as_deref() == Some("é04444");
        }
    }
}

fn narrow_range(path: &str, options: &Options) -> Report {
    let job = pipeline! { read_parquet::<Item>(path).filter(|item| item.id >= 7000 && item.id < 7010).map(|item| item.id).sum() };
    let outcome = job.run_with(options).unwrap();
    assert_eq!(outcome.value, (7000..7010).sum::<i64>());
    outcome.report
}

#[test]
fn row_groups_and_pages_that_statistics_rule_out_are_never_fetched() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    write(&path, small_pages().set_dictionary_enabled(false));
    let forced_off = narrow_range(&path, &Options::new().force(Choice::SkipByFilter, false));
    assert_eq!(forced_off.operators[0].skipped.rows, 0);

    // Everything is wiped but the middle row group, and so are the last pages of its columns.
    let (footer, mut bytes) = (foreign::footer(&path), std::fs::read(&path).unwrap());
    for (index, group) in footer.row_groups().iter().enumerate() {
        for (start, len) in group.columns().iter().map(|chunk| chunk.byte_range()) {
            let kept = if index == 1 { len * 3 / 4 } else { 0 };
            bytes[(start + kept) as usize..(start + len) as usize].fill(0xff);
        }
    }
    std::fs::write(&path, bytes).unwrap();
    let every_column = Options::new().force(Choice::PruneFields, false);
    let skipped = narrow_range(&path, &every_column).operators[0].skipped;
    assert_eq!((skipped.row_groups, skipped.rows), (2, (GROUPS * GROUP_ROWS - 10) as u64));
    assert!(skipped.pages >= 5 * 7, "{skipped:?}");
}

#[test]
fn one_huge_row_group_becomes_a_task_for_each_thread() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    foreign::write(&path, "required int64 n;", properties(), 1, |group, _| {
        group.int64s((0..200_000).map(Some))
    });
    let read = pipeline! { read_parquet::<i64>(&path).collect() }
        .run_with(&Options::new().threads(4))
        .unwrap();
    assert!(read.value.into_iter().eq(0..200_000));
    assert!(read.report.stages[0].tasks >= 4);
}

#[test]
fn a_sample_is_the_same_whether_or_not_rows_are_skipped_before_it() {
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    write(&path, small_pages());
    let sample = |options: Options| {
        let job = pipeline! { read_parquet::<Item>(&path).filter(|item| item.id > 6000 && item.flag == Some(true)).sample(0.1, 1).map(|item| item.id).collect() };
        job.run_with(&options).unwrap().value
    };
    let whole = sample(Options::new().force(Choice::SkipByFilter, false));
    assert!(whole.len() > 100);
    assert_eq!(sample(Options::new().split_size(9000)), whole);
}
