fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let request = world.ibarrier()?;
        request.wait()?;
        request.wait()
    })
}
