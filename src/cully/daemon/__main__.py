from cully.daemon.serve import serve
from cully.home import cully_home

if __name__ == "__main__":
    serve(cully_home())
