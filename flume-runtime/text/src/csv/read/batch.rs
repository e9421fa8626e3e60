//! Some indexed rows of a block, and what their cells need to be read.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use bumpalo::Bump;
use flume_core::record::{LongNumbers, describe, name_of};
use flume_core::stage::Worker;
use serde::Deserialize;

use super::columns::Columns;
use super::dialect::Dialect;
use super::index::{Index, Instructions};
use crate::blocks::{Blocks, Syntax};

pub(super) struct Batch<'s> {
    pub(super) blocks: Blocks<'s>,
    pub(super) dialect: &'s Dialect,
    pub(super) decimal_point: u8,
    pub(super) instructions: Instructions,
    pub(super) columns: Arc<Columns>,
    /// A bit for each field of the record that no closure reads.
    pub(super) unread: u64,
    pub(super) index: Index,
    /// The offset of each value that the file's folders give, and of what follows the last. They
    /// lie after the block's records, so that they are read as any other cell is.
    pub(super) folder_starts: Vec<u32>,
    /// Where the next batch starts in the block.
    next_batch: usize,
    /// The number of cells in every row, if no row of the batch needs a closer look. Else 0.
    pub(super) stride: usize,
    /// The first cells of the current row and of the next.
    pub(super) current: Cell<usize>,
    pub(super) next: Cell<usize>,
    /// 1 if the current row ends in an empty cell that is no column.
    pub(super) spare: Cell<usize>,
    /// Cells whose text differs from the file's bytes.
    decoded: Bump,
    /// Columns whose type has refused a blank cell, so that there it means `None`. Serde does not
    /// say what is in an `Option`, and `""` is a string but not a number.
    pub(super) not_text: RefCell<Vec<usize>>,
    /// Whether a cell that is not empty might be `None` all the same.
    pub(super) has_other_nulls: Cell<bool>,
    pub(super) long_numbers: LongNumbers,
    /// How many cells some types fill, by their names.
    widths: RefCell<Vec<(&'static str, usize)>>,
}

impl<'s> Batch<'s> {
    pub(super) fn new(blocks: Blocks<'s>, dialect: &'s Dialect) -> Self {
        Self {
            blocks,
            dialect,
            decimal_point: if dialect.text_options.decimal_comma { b',' } else { b'.' },
            instructions: Instructions::best(),
            columns: Arc::default(),
            unread: 0,
            index: Index::default(),
            folder_starts: Vec::new(),
            next_batch: 0,
            stride: 0,
            current: Cell::new(0),
            next: Cell::new(0),
            spare: Cell::new(0),
            decoded: Bump::new(),
            not_text: RefCell::default(),
            has_other_nulls: Cell::new(false),
            long_numbers: LongNumbers::default(),
            widths: RefCell::default(),
        }
    }

    /// Moves on to the task's next rows, if it has any.
    pub(super) fn advance(&mut self, worker: &Worker<'_>) -> bool {
        if self.next_batch >= self.blocks.block.records().end && !self.next_block(worker) {
            return false;
        }
        let (syntax, block) = (self.syntax(), &self.blocks.block);
        let (text, end) = (block.text().as_bytes(), block.records().end);
        self.index.build(self.instructions, text, self.next_batch..end, syntax);
        if let Some(escape) = syntax.escape.filter(|_| self.index.has_escapes && syntax.has_quotes)
        {
            let named = Some(self.columns.width).filter(|&width| width > 0);
            let width = named.or(self.dialect.shape.width).unwrap_or(usize::MAX);
            let spare = usize::from(self.columns.has_spare_cell);
            self.index.join_escaped_cells(text, escape, width.saturating_add(spare));
        }
        if self.index.rows == 0 {
            // The rest is one cell of a row that a closer look rejects.
            (self.index.starts[1], self.index.cells) = (end as u32, 1);
        }
        self.stride = self.common_width().unwrap_or(0);
        self.next_batch = self.index.starts[self.index.cells] as usize;
        self.current.set(0);
        self.next.set(0);
        self.spare.set(usize::from(self.columns.has_spare_cell));
        self.decoded.reset();
        self.not_text.get_mut().clear();
        self.has_other_nulls.set(!self.dialect.nulls.is_empty() || self.index.has_escapes);
        true
    }

    fn next_block(&mut self, worker: &Worker<'_>) -> bool {
        if !self.blocks.fill(worker) {
            return false;
        }
        self.next_batch = self.blocks.block.records().start;
        self.columns = self.blocks.preamble().header();
        self.folder_starts.clear();
        let folders = &self.blocks.input().partition;
        if !folders.is_empty() {
            let values = folders.iter().map(|folder| folder.value.as_deref().unwrap_or_default());
            let mut start =
                self.blocks.block.attach(&values.clone().collect::<Vec<_>>().join("\0"));
            for value in values.chain([""]) {
                self.folder_starts.push(start as u32);
                start += value.len() + 1;
            }
        }
        true
    }

    fn common_width(&self) -> Option<usize> {
        let (index, columns, text) = (&self.index, &self.columns, self.text().as_bytes());
        let width = match columns.width {
            0 => index.cells / index.rows.max(1),
            width => width + usize::from(columns.has_spare_cell),
        };
        let is_odd = index.has_trailing_text
            || index.has_comments
            || !columns.shared.is_empty()
            || index.has_quoted_newline && self.doubts_quotes()
            || self.blocks.block.has_damage();
        let spare_cells_are_empty = || {
            let mut starts = index.starts[..index.cells].iter().skip(width - 1).step_by(width);
            starts.all(|&start| is_line_end(&text[start as usize..]))
        };
        // A blank line looks like a row of one cell.
        let is_regular = width > 1 && !is_odd && index.is_rectangle(text, width);
        (is_regular && (!columns.has_spare_cell || spare_cells_are_empty())).then_some(width)
    }

    pub(super) fn syntax(&self) -> Syntax {
        self.blocks.preamble().syntax
    }

    /// Whether quotes may be mere text, as they are in many tab-separated files.
    pub(super) fn doubts_quotes(&self) -> bool {
        self.dialect.assumes_quoting() && self.syntax().delimiter == Some(b'\t')
    }

    #[inline(always)]
    pub(super) fn text(&self) -> &str {
        self.blocks.block.text()
    }

    /// The offset of each cell of the current row, and of what follows the last.
    #[inline(always)]
    pub(super) fn row_starts(&self) -> &[u32] {
        &self.index.starts[self.current.get()..self.next.get() + 1 - self.spare.get()]
    }

    /// Where the current row is in the block.
    #[inline(always)]
    pub(super) fn row_bytes(&self) -> Range<usize> {
        self.index.starts[self.current.get()] as usize..self.index.starts[self.next.get()] as usize
    }

    /// Lends `text` for as long as the batch.
    pub(super) fn keep(&self, text: &str) -> &str {
        self.decoded.alloc_str(text)
    }

    /// How many cells a `T` fills, or 1 if that is not fixed.
    pub(super) fn width_of<'de, T: Deserialize<'de>>(&self) -> usize {
        let mut widths = self.widths.borrow_mut();
        if let Some(&(_, width)) = widths.iter().find(|(name, _)| *name == name_of::<T>()) {
            return width;
        }
        let width = describe::<T>().width().unwrap_or(1);
        widths.push((name_of::<T>(), width));
        width
    }
}

pub(super) fn is_line_end(text: &[u8]) -> bool {
    matches!(text, [b'\n', ..] | [b'\r', b'\n', ..])
}
