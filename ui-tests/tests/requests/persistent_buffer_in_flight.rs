fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut sum = world.allreduce_init(vec![1.0], reducible::Sum)?;
        let started = sum.start()?;
        sum.buffer()?[0] = 2.0;
        started.wait().map(drop)
    })
}
