// Stand-ins for the parts of Unity that the manual's scripts use. The player holds the right arrow key.
using System;
using System.Reflection;
using System.Threading;

namespace UnityEngine
{
    static class Player
    {
        static void Main(string[] args)
        {
            var script = Activator.CreateInstance(Type.GetType(args[0]));
            void Call(string method) => script.GetType().GetMethod(method, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(script, null);
            for (Call("Start"); ; Input.Frame++, Thread.Sleep(16)) Call("Update");
        }
    }

    public enum KeyCode { LeftArrow, RightArrow }

    public enum PrimitiveType { Sphere }

    public record Vector3(float X, float Y, float Z);

    public class Transform
    {
        public Vector3 position { set => Debug.Log(FormattableString.Invariant($"at {value.X:F2}")); }
    }

    public class MonoBehaviour
    {
        public readonly Transform transform = new Transform();
    }

    public class GameObject : MonoBehaviour
    {
        public static GameObject CreatePrimitive(PrimitiveType type) => new GameObject();

        public void SetActive(bool isActive) { }
    }

    public static class Input
    {
        internal static int Frame;

        public static bool GetKeyDown(KeyCode key) => key == KeyCode.RightArrow && Frame == 0;

        public static float GetAxisRaw(string axis) => 1;
    }

    public static class Application
    {
        public static string persistentDataPath => Environment.GetEnvironmentVariable("XDG_DATA_HOME");
    }

    public static class Debug
    {
        public static void Log(object message) => Console.WriteLine(message);

        public static void LogException(Exception error) => Console.WriteLine(error);
    }
}
