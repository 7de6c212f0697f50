//! Arrays and views of any strides move their elements in ndarray's own order of iteration.

use ndarray::{Array1, Array2, ArrayD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, Slice, s};
use reducible::{Cancellation, Comm, Result, Sum, Wait};

use crate::ring;

cases![views_in_messages, views_in_one_sided_calls, requests_own_arrays, repeated_elements_are_sent];

/// An array, and the same random view of it on every rank.
struct Sample {
    array: ArrayD<i64>,
    seed: u64,
}

impl Sample {
    fn new(seed: u64, rank: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let most = if seed.is_multiple_of(8) { 40 } else { 6 };
        let axes = if most == 40 { 3 } else { random.usize(0..5) };
        let shape = Vec::from_iter((0..axes).map(|_| random.usize(most / 2 - 2..most)));
        let mut values = (0..).map(|at| at * 32 + rank as i64);
        let shape = IxDyn(&shape).set_f(random.bool());
        Self { array: ArrayD::from_shape_simple_fn(shape, || values.next().unwrap()), seed }
    }

    fn view(&mut self) -> ArrayViewMutD<'_, i64> {
        let (mut view, mut random) = (self.array.view_mut(), fastrand::Rng::with_seed(!self.seed));
        for axis in 0..view.ndim() {
            let step = [1, 1, 1, 1, 2, 3, -1, -2][random.usize(..8)];
            view.slice_axis_inplace(Axis(axis), Slice::new(random.isize(0..2), None, step));
            view.swap_axes(axis, random.usize(axis / 2..=axis));
        }
        view
    }

    fn elements(&mut self) -> Vec<i64> {
        self.view().iter().copied().collect()
    }

    /// The whole array once its view has taken in `values`.
    fn after(mut self, values: &[i64], take: fn(&mut i64, i64)) -> ArrayD<i64> {
        self.view().iter_mut().zip(values).for_each(|(to, &from)| take(to, from));
        self.array
    }
}

const SET: fn(&mut i64, i64) = |to, from| *to = from;
const ADD: fn(&mut i64, i64) = |to, from| *to += from;

fn seeds(world: &Comm) -> std::ops::Range<u64> {
    if world.size() == 2 { 0..120 } else { 8 * world.size() as u64..8 * world.size() as u64 + 6 }
}

fn views_in_messages(world: &Comm) -> Result<()> {
    let (previous, rank, next) = ring(world);
    for seed in seeds(world) {
        let (mut mine, coming) = (Sample::new(seed, rank), Sample::new(seed, previous).elements());
        let mut flat = vec![0; coming.len()];
        world.sendrecv(&mine.view(), next, 0, &mut flat, previous, 0)?;
        assert_eq!(flat, coming, "seed {seed}");

        let mut room = Sample::new(seed, 31);
        world.sendrecv(&mine.elements(), next, 0, &mut room.view(), previous, 0)?;
        assert_eq!(room.array, Sample::new(seed, 31).after(&coming, SET), "seed {seed}");

        let (mut room, sent) = (Sample::new(seed, 31), mine.view());
        world.scope(|scope| {
            let receive = world.irecv_reduce(scope.lend_array_mut(room.view()), previous, 0, Sum)?;
            (receive, world.isend(scope.lend_array(sent.view()), next, 0)?).wait().map(drop)
        })?;
        assert_eq!(room.array, Sample::new(seed, 31).after(&coming, ADD), "seed {seed}");
    }
    Ok(())
}

fn views_in_one_sided_calls(world: &Comm) -> Result<()> {
    let (previous, rank, next) = ring(world);
    for seed in seeds(world).step_by(2) {
        let (mut mine, coming) = (Sample::new(seed, rank), Sample::new(seed, previous).elements());
        let (sent, mut window) = (mine.elements(), world.window(vec![0; coming.len()])?);
        let view = mine.view();
        window.fence(|epoch| epoch.put_lent(&view, next, 0))?;
        assert_eq!(window.local()?[..], coming, "seed {seed}");
        world.barrier()?;

        let (mut before, mut after) = (Sample::new(seed, 31), Sample::new(seed, 30));
        window.lock_all(|epoch| {
            epoch.get_accumulate(&view, &mut before.view(), next, 0, Sum)?;
            epoch.rget(after.view(), next, 0)?.wait().map(drop)
        })?;
        assert_eq!(before.array, Sample::new(seed, 31).after(&sent, SET), "seed {seed}");
        let doubled = Sample::new(seed, 30).after(&sent, |to, from| *to = 2 * from);
        assert_eq!(after.array, doubled, "seed {seed}");
    }
    Ok(())
}

fn requests_own_arrays(world: &Comm) -> Result<()> {
    let (previous, rank, next) = ring(world);
    let of = |rank: usize| Array2::from_shape_fn((70, 50), |(i, j)| (i * 50 + j) * 32 + rank);
    let mut receive = world.recv_init(Array2::<usize>::zeros((70, 50).f()), previous, 0)?;
    for _ in 0..2 {
        let started = receive.start()?;
        world.isend(of(rank), next, 0)?.wait()?;
        started.wait()?;
        assert_eq!(*receive.buffer()?, of(previous));
    }
    let unmatched = world.irecv(of(rank).slice_move(s![..;-2, 1..]), next, 9)?;
    assert!(matches!(unmatched.cancel()?, Cancellation::Cancelled(_)));
    Ok(())
}

fn repeated_elements_are_sent(world: &Comm) -> Result<()> {
    let (previous, _, next) = ring(world);
    let (row, mut flat) = (Array1::from(vec![1, 2, 3]), [0; 6]);
    let rows = row.broadcast((2, 3)).unwrap();
    world.sendrecv(&rows, next, 0, &mut flat, previous, 0)?;
    assert_eq!(flat, [1, 2, 3, 1, 2, 3]);
    world.sendrecv(&rows.t(), next, 0, &mut flat, previous, 0)?;
    assert_eq!(flat, [1, 1, 2, 2, 3, 3]);
    Ok(())
}
