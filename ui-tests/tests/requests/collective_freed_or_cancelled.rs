fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        world.ibarrier()?.free();
        world.iallreduce(vec![1.0], reducible::Sum)?.cancel()?;
        world.barrier_init()?.start()?.cancel()?;
        Ok(())
    })
}
