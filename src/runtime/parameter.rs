//! A tuning parameter, and its row in the table.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// No parameter may exceed this, so that sums and small multiples of parameters cannot overflow.
const MAX_VALUE: u64 = 1 << 48;

/// A process-wide unsigned integer of type `T`.
#[derive(Debug)]
pub struct Parameter<T> {
    pub(super) value: AtomicU64,
    value_type: PhantomData<T>,
}

impl<T: TryFrom<u64> + num_traits::Bounded> Parameter<T> {
    pub(super) const fn new(default: u64) -> Parameter<T> {
        Parameter { value: AtomicU64::new(default), value_type: PhantomData }
    }

    /// The current value.
    #[inline]
    pub fn get(&self) -> T {
        T::try_from(self.value.load(Relaxed)).unwrap_or_else(|_| T::max_value())
    }
}

/// A parameter with its name and description.
#[derive(Debug)]
pub struct ParameterRow {
    pub name: &'static str,
    pub description: &'static str,
    pub(super) max_value: u64,
    pub(super) value: &'static AtomicU64,
}

impl ParameterRow {
    /// The current value.
    pub fn value(&self) -> u64 {
        self.value.load(Relaxed)
    }

    /// Sets the parameter, unless `value` is out of range.
    pub fn set_value(&self, value: u64) -> Result<(), String> {
        let max_value = self.max_value.min(MAX_VALUE);
        if !(1..=max_value).contains(&value) {
            return Err(format!("{} must be between 1 and {max_value}", self.name));
        }
        self.value.store(value, Relaxed);
        Ok(())
    }
}
