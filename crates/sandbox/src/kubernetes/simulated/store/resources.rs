//! Processor time, memory and pod slots.

use std::iter::Sum;
use std::ops::Add;

use serde_json::Value;

use crate::kubernetes::object::Object;

/// In thousandths of a core, of a byte and of a pod, which keeps sums exact.
#[derive(Debug, Clone, Copy, Default)]
pub struct Resources {
    cpu: u128,
    memory: u128,
    pods: u128,
}

impl Resources {
    pub fn offered_by(node: &Value) -> Self {
        let offered = |name| thousandths(&node["status"]["allocatable"][name]).unwrap_or_default();
        Self {
            cpu: offered("cpu"),
            memory: offered("memory"),
            pods: offered("pods"),
        }
    }

    /// Init containers run one at a time before the others, except for sidecars, which stay.
    pub fn requested_by(pod: &Value) -> Self {
        let (mut steady, mut peak) = (Self::default(), Self::default());
        for container in pod["spec"]["initContainers"].items() {
            let during = steady + Self::of_container(container);
            peak = peak.max(during);
            if container["restartPolicy"] == "Always" {
                steady = during;
            }
        }
        let containers = pod["spec"]["containers"].items().iter();
        Self {
            pods: 1000,
            ..peak.max(steady + containers.map(Self::of_container).sum())
        }
    }

    pub fn fits_in(self, room: Self) -> bool {
        self.cpu <= room.cpu && self.memory <= room.memory && self.pods <= room.pods
    }

    /// What `room` lacks, in the scheduler's words.
    pub fn shortages(self, room: Self) -> impl Iterator<Item = &'static str> {
        let checks = [
            (self.cpu > room.cpu, "Insufficient cpu"),
            (self.memory > room.memory, "Insufficient memory"),
            (self.pods > room.pods, "Too many pods"),
        ];
        checks
            .into_iter()
            .filter_map(|(lacks, words)| lacks.then_some(words))
    }

    /// Orders nodes from the emptiest: by their shares of processor and memory, then by their pods.
    pub fn load_on(self, room: Self) -> (u128, u128) {
        let share = |used: u128, room: u128| used * 100 / room.max(1);
        let shares = share(self.cpu, room.cpu) + share(self.memory, room.memory);
        (shares, self.pods)
    }

    /// A limit stands in for a missing request.
    fn of_container(container: &Value) -> Self {
        let resources = &container["resources"];
        let amount = |name| {
            let requested = thousandths(&resources["requests"][name]);
            requested.or_else(|| thousandths(&resources["limits"][name]))
        };
        Self {
            cpu: amount("cpu").unwrap_or_default(),
            memory: amount("memory").unwrap_or_default(),
            pods: 0,
        }
    }

    fn max(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.max(other.cpu),
            memory: self.memory.max(other.memory),
            pods: self.pods.max(other.pods),
        }
    }
}

impl Add for Resources {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cpu: self.cpu + other.cpu,
            memory: self.memory + other.memory,
            pods: self.pods + other.pods,
        }
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// Reads a quantity such as `250m`, `1.5Gi` or `2`.
fn thousandths(quantity: &Value) -> Option<u128> {
    let amount = quantity.as_f64().or_else(|| {
        let text = quantity.as_str()?;
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[number.len()..] {
            "" => 1.0,
            "m" => 1e-3,
            "k" => 1e3,
            "M" => 1e6,
            "G" => 1e9,
            "T" => 1e12,
            "Ki" => 1024_f64,
            "Mi" => 1024_f64.powi(2),
            "Gi" => 1024_f64.powi(3),
            "Ti" => 1024_f64.powi(4),
            _ => return None,
        };
        Some(number.parse::<f64>().ok()? * unit)
    })?;
    Some(((amount * 1000.0).round() as u64).into())
}
