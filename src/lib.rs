//! Makes the Rust code in the manual run as tests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    architecture: "../docs/architecture.md",
    clusters: "../docs/clusters.md",
    commit: "../docs/commit.md",
    formats: "../docs/formats.md",
    guide: "../docs/guide.md",
    migrating: "../docs/migrating.md",
    operators: "../docs/operators.md",
    outputs: "../docs/outputs.md",
    running: "../docs/running.md",
    records: "../docs/records.md",
    stores: "../docs/stores.md",
    tables: "../docs/tables.md",
    readme: "../README.md",
}

#[cfg(feature = "parquet")]
pages! {
    parquet: "../docs/parquet.md",
}

#[cfg(feature = "delta")]
pages! {
    delta: "../docs/delta.md",
}
