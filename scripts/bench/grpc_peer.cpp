// grpc++'s generic callback server, which parses no protobuf, sending each message back. A method
// named Unary ends with its first, which saves a write. In a stream, each message is a write of its
// own: with a buffer hint, grpc++ never says that a write is done, and the call stalls.
#include <err.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

namespace
{

class Echo final : public grpc::ServerGenericBidiReactor
{
  public:
    explicit Echo(bool is_unary) : is_unary(is_unary)
    {
        StartRead(&message);
    }

    void OnReadDone(bool ok) override
    {
        if (!ok)
            Finish(grpc::Status::OK);
        else if (is_unary)
            StartWriteAndFinish(&message, {}, grpc::Status::OK);
        else
            StartWrite(&message);
    }

    void OnWriteDone(bool ok) override
    {
        if (ok)
            StartRead(&message);
        else
            Finish(grpc::Status::CANCELLED);
    }

    void OnDone() override
    {
        delete this;
    }

  private:
    const bool is_unary;
    grpc::ByteBuffer message;
};

class Service final : public grpc::CallbackGenericService
{
    grpc::ServerGenericBidiReactor *CreateReactor(grpc::GenericCallbackServerContext *call) override
    {
        return new Echo(call->method() == "/echo.Echo/Unary");
    }
};

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: HOST:PORT");

    Service service;
    grpc::ServerBuilder builder;
    builder.AddListeningPort(argv[1], grpc::InsecureServerCredentials());
    builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
    builder.RegisterCallbackGenericService(&service);
    auto server = builder.BuildAndStart();
    if (!server)
        errx(1, "cannot serve on %s", argv[1]);
    server->Wait();
}
