//! Advice to the processor, the allocator and the kernel. None of it changes a result.

#![allow(unsafe_code)]

/// How many rows before its use to prefetch an item. The processor drops most of a longer burst.
pub const AHEAD: usize = 32;

/// Where the items of a slice are, so that they can be loaded into the cache before their use.
#[derive(Clone, Copy)]
pub struct Prefetcher {
    start: usize,
    stride: usize,
}

impl Prefetcher {
    #[inline(always)]
    pub fn of<T>(items: &[T]) -> Self {
        Self {
            start: items.as_ptr().addr(),
            stride: if items.is_empty() { 0 } else { size_of::<T>() },
        }
    }

    /// The same memory, as runs of `count` items.
    pub fn in_runs_of(self, count: usize) -> Self {
        Self { stride: self.stride * count, ..self }
    }

    /// The items after the first `count`.
    pub fn skip(self, count: usize) -> Self {
        Self { start: self.start.wrapping_add(count.wrapping_mul(self.stride)), ..self }
    }

    /// Starts to load all of an item that is a `T`, or its first lines if it is very wide.
    #[inline(always)]
    pub fn prefetch_whole<T>(self, index: usize) {
        const LINE: usize = 64;
        let last = size_of::<T>().clamp(1, 8 * LINE) - 1;
        let later = (LINE..last).step_by(LINE).chain((last >= LINE / 4).then_some(last));
        self.prefetch(index);
        later.for_each(|at| Self { start: self.start.wrapping_add(at), ..self }.prefetch(index));
    }

    /// Starts to load an item. An index out of range does no harm.
    #[inline(always)]
    pub fn prefetch(self, index: usize) {
        let address = self.start.wrapping_add(index.wrapping_mul(self.stride));
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}

/// Makes room for `count` items, in huge pages if they are many.
#[inline]
pub fn reserve_for_random_use<T>(items: &mut Vec<T>, count: usize) {
    if count > items.capacity() {
        let mut larger = Vec::with_capacity(count.next_power_of_two());
        prefer_huge_pages(larger.spare_capacity_mut());
        larger.append(items);
        *items = larger;
    }
}

/// Asks for huge pages behind a large table, which saves most of its page faults and TLB misses.
pub fn prefer_huge_pages<T>(memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = memory.as_mut_ptr().cast::<u8>();
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies within `memory`, and this advice leaves its contents alone.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = memory;
}

/// Asks the kernel to start reading a part of a file.
pub fn read_ahead(file: &std::fs::File, offset: u64, length: usize) {
    #[cfg(target_os = "linux")]
    if let (Ok(offset), Ok(length)) = (offset.try_into(), length.try_into()) {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        // SAFETY: the call takes no pointer, and the descriptor is open while `file` is borrowed.
        unsafe { libc::posix_fadvise(descriptor, offset, length, libc::POSIX_FADV_WILLNEED) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, offset, length);
}

/// Has the allocator keep buffers of up to `size` bytes for reuse.
///
/// By default glibc hands a freed row group or batch back to the kernel, and the next one faults
/// every page in again. It raises both of its thresholds when it sees one large block freed
/// (`mallopt(3)`), and unlike `mallopt` itself that leaves a program's own settings alone.
pub fn keep_freed_buffers(size: usize) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the pointer comes from `malloc` and is freed once. Null may be freed too.
    unsafe {
        libc::free(std::hint::black_box(libc::malloc(size)));
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let _ = size;
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    fn page_faults() -> u64 {
        let status = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        let after_name = status.rsplit_once(") ").unwrap().1;
        after_name.split(' ').nth(7).unwrap().parse().unwrap()
    }

    #[test]
    fn advice_changes_no_contents() {
        let expected: Vec<u64> = (0..1 << 20).collect();
        let mut items = expected.clone();
        prefer_huge_pages(&mut items);
        reserve_for_random_use(&mut items, 1 << 21);
        for index in [0, items.len(), usize::MAX] {
            Prefetcher::of(&items).prefetch(index);
        }
        assert!(items == expected);
    }

    #[test]
    fn buffers_that_are_made_again_are_not_faulted_in_again() {
        const ROUNDS: u64 = 50;
        let round = || drop(std::hint::black_box([(); 16].map(|()| vec![1_u8; 256 << 10])));
        keep_freed_buffers(8 << 20);
        let before = page_faults();
        (0..ROUNDS).for_each(|_| round());
        let pages_in_a_round = 16 * 64;
        assert!(page_faults() - before < ROUNDS / 5 * pages_in_a_round);
    }
}
