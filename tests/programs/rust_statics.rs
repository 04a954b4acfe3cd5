// Statics in a crate, a module and methods. Each comment has the number of writes.
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

static TOTAL: AtomicU64 = AtomicU64::new(0); // 1

fn add_times(counter: &AtomicU64, times: u64) {
    for _ in 0..times {
        unsafe { std::ptr::read_volatile(&counter) }.fetch_add(1, SeqCst);
    }
}

mod stats {
    use super::{add_times, AtomicU64};

    pub static TOTAL: AtomicU64 = AtomicU64::new(0); // 2

    pub struct Meter;

    impl Meter {
        pub fn tick(&self) {
            static CALLS: AtomicU64 = AtomicU64::new(0); // 3
            add_times(&CALLS, 3);
        }
    }

    impl Drop for Meter {
        fn drop(&mut self) {
            static CALLS: AtomicU64 = AtomicU64::new(0); // 4
            add_times(&CALLS, 4);
        }
    }
}

fn main() {
    add_times(&TOTAL, 1);
    add_times(&stats::TOTAL, 2);
    stats::Meter.tick();
}
