fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        world.scope(|scope| {
            let data = vec![1.0; 8];
            world.isend(scope.lend(&data), 0, 0)?.free();
            Ok(())
        })
    })
}
