//! The manual. Start with the [`guide`], and look things up in [`operators`].

macro_rules! pages {
    ($($page:ident),*) => {$(
        #[doc = flume_macros::manual_page!($page)]
        pub mod $page {}
    )*};
}

pages!(
    guide,
    operators,
    recipes,
    analytics,
    migrating,
    formats,
    parquet,
    own_formats,
    outputs,
    tables,
    delta,
    stores,
    commit,
    records,
    running,
    clusters,
    performance,
    architecture,
    contributing
);
