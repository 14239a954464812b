#include <tpoold.h>

int main(int argc, char **argv)
{
    return tpoold_main(argc, argv, &tpoold_module);
}
