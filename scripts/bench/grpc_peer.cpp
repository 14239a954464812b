// grpc++'s generic callback server, which parses no protobuf, answering any unary call with its
// own message.
#include <err.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

namespace
{

class Echo final : public grpc::ServerGenericBidiReactor
{
  public:
    Echo()
    {
        StartRead(&message);
    }

    void OnReadDone(bool ok) override
    {
        if (ok)
            StartWriteAndFinish(&message, {}, grpc::Status::OK);
        else
            Finish(grpc::Status::CANCELLED);
    }

    void OnDone() override
    {
        delete this;
    }

  private:
    grpc::ByteBuffer message;
};

class Service final : public grpc::CallbackGenericService
{
    grpc::ServerGenericBidiReactor *CreateReactor(grpc::GenericCallbackServerContext *) override
    {
        return new Echo;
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
