from cully.config.home import cully_home
from cully.improve.daemon.serve import serve

if __name__ == "__main__":
    serve(cully_home())
